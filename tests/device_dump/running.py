"""Running kernels.cl, and reading what it dumped."""

import json
import os
from pathlib import Path

from support.commands import kernscope, run
from support.paths import DIST
from support.programs import program

HERE = Path(__file__).resolve().parent


def command(kernel, rounds=1, groups=(1, 1), group_size=1, config="", buffer_bytes=0, build=""):
    runner = program(HERE / "run_kernel", "-lkernscope-dump")
    words = [
        f"-I {DIST}/include -I {HERE} {build}",
        kernel,
        rounds,
        *groups,
        group_size,
        config,
        buffer_bytes,
    ]
    return [runner, *map(str, words)]


def launch(kernel, env=None, status=0, **options):
    return run(*command(kernel, **options), env=os.environ | (env or {}), status=status)


def dump_of(kernel, **options):
    """Gives the finished process and its dump."""
    return launch(kernel, env={"ASCEND_DUMP_PATH": "out"}, **options), Dump("out")


class Dump:
    """The output of `dump show --json`, with its keys as attributes."""

    def __init__(self, path, **options):
        vars(self).update(json.loads(kernscope("dump", "show", path, "--json", **options).stdout))

    def of(self, kind):
        return [record for record in self.records if record["kind"] == kind]

    def texts(self, kind):
        return [record["text"] for record in self.of(kind)]

    def kinds(self):
        return {record["kind"] for record in self.records}
