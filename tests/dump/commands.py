"""Runs the commands under test, and reads what they made."""

import json
import os
import pty
import subprocess
from pathlib import Path

import pytest

from dump.records import fifo, save
from support.commands import TIMEOUT, kernscope, run
from support.paths import DIST, ROOT

DROP_IN = DIST / "bin" / "show_kernel_debug_data"
FILE = "asc_kernel_data_aiv_0.bin"
DAMAGED = 255


class Unpacked:
    """One run of the drop-in."""

    def __init__(self, source, *, output="out", status=0, **options):
        before = set(Path(output).glob("PARSER_*"))
        result = run(DROP_IN, source, output, status=status, errors=None, **options)
        [self.folder] = set(Path(output).glob("PARSER_*")) - before
        self.stdout = result.stdout
        self.stderr = result.stderr.decode()

    @property
    def messages(self):
        ours = (b"log file saves to", b"================ block.", b"parse dump workspace bin")
        return b"".join(line for line in self.stdout.splitlines(True) if not line.startswith(ours))

    def read(self, name):
        return (self.folder / "dump_data" / name).read_bytes().decode()

    def text(self, label, repeat=0, core=0):
        return self.read(f"{core}/asc_kernel_data_aiv_{core}_index_{label}_loop_{repeat}.txt")

    def files(self, pattern="*"):
        found = (path for path in self.folder.rglob(pattern) if path.is_file())
        return {str(path.relative_to(self.folder)): path.read_bytes() for path in found}


def unpack(*records, status=0, **header):
    """Runs the drop-in on one FIFO file."""
    return Unpacked(save(FILE, fifo(*records, **header)), status=status)


def show(*arguments, **options):
    return json.loads(kernscope("dump", "show", "--json", *arguments, **options).stdout)


def compare(*arguments, status):
    return json.loads(kernscope("dump", "compare", "--json", *arguments, status=status).stdout)


def on_terminal(*command):
    """What a terminal receives from a command."""
    ours, theirs = pty.openpty()
    subprocess.run(command, stdout=theirs, stderr=theirs, timeout=TIMEOUT)
    os.set_blocking(ours, False)
    received = os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)
    return received


def recorded_cases():
    """The folder with the vendor tool's recorded output, which is not part of the repository."""
    folder = ROOT.parent / "shared" / "data" / "ascend"
    if not folder.is_dir():
        (pytest.fail if "CI" in os.environ else pytest.skip)(
            f"the vendor's recorded cases are not in {folder}"
        )
    return folder
