"""Builds examples/matrix-transpose with its own Makefile, and its client as a library."""

import functools
import tempfile
from pathlib import Path

from support.commands import run
from support.paths import DIST, ROOT

EXAMPLE = ROOT / "examples/matrix-transpose"


@functools.cache
def _folder():
    # Not under TMPDIR, which is one test's own.
    return tempfile.TemporaryDirectory(dir=DIST.parent, prefix="matrix-transpose-")


def folder():
    """Lasts until the tests end."""
    return Path(_folder().name)


def make(target, *settings):
    """Objects are shared, but the program is linked anew, since `settings` may choose another runtime."""
    (folder() / target).unlink(missing_ok=True)
    command = ["make", "-C", folder(), "-f", EXAMPLE / "Makefile", "CFLAGS=-O1 -fPIC -Wall -Wextra -Werror"]
    run(*command, f"CMAKE_PREFIX_PATH=/nonexistent:{DIST}", *settings, target)
    return folder() / target


@functools.cache
def client_library():
    library = folder() / "libclient.so"
    run(
        "cc",
        "-shared",
        make("tracer.o"),
        "-o",
        library,
        f"-L{DIST}/lib",
        f"-Wl,-rpath,{DIST}/lib",
        "-lroctracer64",
    )
    return library
