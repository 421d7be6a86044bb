"""The test clients in programs/, and the libraries that they open."""

import functools
import os
import re
from pathlib import Path

import pytest

from support.commands import run
from support.paths import DIST, PROGRAMS, VENDOR
from support.programs import BUILD

SOURCES = Path(__file__).parent / "programs"
LIB = DIST / "lib"
OUR_ROCTX = LIB / "libroctx64.so.4"
NEWER_ROCTX = LIB / "librocprofiler-sdk-roctx.so.1"
ROCTRACER = LIB / "libroctracer64.so.4"


def compiled(source, name, *flags):
    output = BUILD / "roctracer" / name
    output.parent.mkdir(parents=True, exist_ok=True)
    partial = output.with_name(f"{name}.{os.getpid()}")
    run(
        *["cc", "-O1", "-Wall", "-Wextra", "-Wno-unused-parameter", "-Werror", "-pthread", SOURCES / source],
        *["-o", partial, f"-I{DIST}/include", f"-I{PROGRAMS}", f"-L{LIB}", "-Wl,--as-needed", *flags, "-ldl"],
    )
    return partial.replace(output)


@functools.cache
def mock_hip():
    return compiled("mock_hip.c", "libamdhip64.so.6", "-shared", "-fPIC", "-Wl,-soname,libamdhip64.so.6")


@functools.cache
def client(name):
    """It is linked with only those libraries that it calls directly."""
    paths = f"-Wl,-rpath,{LIB}:{mock_hip().parent}"
    return compiled(f"{name}.c", name, paths, "-lroctracer64", "-lroctx64", mock_hip())


def scenes(name):
    return re.findall(r"^SCENE\((\w+)\)", (SOURCES / f"{name}.c").read_text(), re.MULTILINE)


def play(name, scene, *arguments, **environment):
    """A scene checks itself, and ends with status 99 and the failed line if it must."""
    return run(client(name), scene, *map(str, arguments), env=os.environ | environment)


def amd_roctx():
    library = next((VENDOR / "roctx").glob("usr/lib/*/libroctx64.so.4"), None)
    if library is None:
        (pytest.fail if "CI" in os.environ else pytest.skip)("AMD's ROC-TX could not be fetched from Debian")
    return library
