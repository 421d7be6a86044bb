"""The two systems that release builds are tried on: the oldest glibc, and Arm under an emulator."""

import functools
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from support.commands import run
from support.paths import PROGRAMS, ROOT, TARGET, VENDOR

ENVIRONMENT = dict(os.environ)
ARM_ROOT = Path("/usr/aarch64-linux-gnu")
OLD = VENDOR / "glibc-2.28"
OLD_ROOT = OLD / "x86_64-conda-linux-gnu/sysroot"


@functools.cache
def built(arch):
    # Without the isolation of a test, which moves the caches.
    subprocess.run(["cargo", "xtask", "portable", arch], cwd=ROOT, env=ENVIRONMENT, check=True)
    return TARGET / "portable" / arch / "dist"


@dataclass(frozen=True)
class System:
    dist: Path
    # A C++ compiler, and what must stand before a program to run it.
    compiler: tuple
    launcher: tuple

    def run(self, *command, **options):
        return run(*self.launcher, *command, **options)

    def kernscope(self, *arguments, **options):
        return self.run(self.dist / "bin/kernscope", *arguments, **options)

    def record(self, *command, **options):
        return self.kernscope("record", "-o", "run.kscope", "--", *self.launcher, *command, **options)

    def compile(self, source, *flags, name=None):
        output, lib = Path(name or source.stem).absolute(), self.dist / "lib"
        language = "c++" if source.suffix == ".cpp" else "c"
        run(
            *[*self.compiler, "-O1", "-pthread", "-x", language, source, "-x", "none", "-o", output],
            *[f"-I{self.dist}/include", f"-I{PROGRAMS}", f"-L{lib}", f"-Wl,-rpath,{lib}"],
            *["-Wl,--as-needed", *flags, "-ldl"],
        )
        return output


def arm():
    return System(built("aarch64"), ("aarch64-linux-gnu-g++",), ("qemu-aarch64", "-L", ARM_ROOT))


@functools.cache
def oldest_glibc():
    """A program that a loader starts takes the loader's path for its own, so the loader goes in bin/."""
    assert OLD_ROOT.is_dir(), "glibc 2.28 is missing: `cargo xtask test-release` needs micromamba for it"
    dist = TARGET / "test-programs/glibc-2.28"
    shutil.rmtree(dist, ignore_errors=True)
    shutil.copytree(built("x86_64"), dist, symlinks=True)
    loader = shutil.copy(OLD_ROOT / "lib64/ld-2.28.so", dist / "bin")
    folders = [OLD_ROOT / "lib64", OLD_ROOT / "usr/lib64", OLD / "lib"]
    compiler = ("g++", f"--sysroot={OLD_ROOT}", f"-B{OLD_ROOT}/usr/lib64", *(f"-L{it}" for it in folders))
    return System(dist, compiler, (loader, "--inhibit-cache", "--library-path", ":".join(map(str, folders))))
