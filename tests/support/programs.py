"""The programs that the tests record, compiled on first use."""

import functools
import os
import shlex

from support.commands import run
from support.paths import DIST, PROGRAMS, TARGET

BUILD = TARGET / "test-programs"


@functools.cache
def program(name, *flags):
    """Compiles NAME.c, which is in tests/programs unless NAME is an absolute path."""
    source = (PROGRAMS / name).with_suffix(".c")
    output = BUILD / source.stem
    partial = output.with_suffix(f".{os.getpid()}")
    BUILD.mkdir(exist_ok=True)
    run(
        *["cc", "-O1", "-Wall", "-Wextra", "-Werror", "-pthread", source, "-o", partial, *flags],
        *[f"-I{DIST}/include", f"-L{DIST}/lib", f"-Wl,-rpath,{DIST}/lib"],
        *["-Wl,--as-needed", "-lroctx64", "-lOpenCL", "-ldl", "-lm"],
    )
    return partial.replace(output)


def puppet(script):
    """The command for a program that follows `script`; programs/puppet.c lists the words."""
    return [program("puppet"), *shlex.split(script)]
