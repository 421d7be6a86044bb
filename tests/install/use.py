"""What a user does with any installation."""

import json
import os
import re
import shlex
from pathlib import Path

from support.commands import run
from support.paths import ROOT

HERE = Path(__file__).parent
HEAT = ROOT / "examples/opencl/heat.c"
HEAT_KERNELS = {"heat_centre": 200, "diffuse": 200, "sum_rows": 10}


def prefix_of(bin):
    return Path(run(bin / "kernscope", "prefix").stdout.removesuffix("\n"))


def everything_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


def check_client(program, prefix):
    """It works, and on the libraries of `prefix` alone."""
    result = run(program, env=os.environ | {"LD_DEBUG": "libs"})
    assert result.stdout == "heard a range\n"
    loaded = re.findall(r"calling init: (.*/lib(?:roc|kernscope)[^/\n]*)$", result.stderr, re.MULTILINE)
    assert {Path(library).resolve().parent for library in loaded} == {prefix / "lib"}


def check_installation(bin, commands=None):
    """Records and reports on PoCL, and links a client. `commands` holds rocprof, if `bin` does not."""
    prefix, commands = prefix_of(bin), commands or bin
    flags = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
    run("cc", HEAT, "-o", "heat", *flags, "-lroctx64", "-lOpenCL", "-lm")
    run(bin / "kernscope", "record", "-o", "heat.kscope", "--", "./heat")
    report = json.loads(run(bin / "kernscope", "report", "heat.kscope", "--json").stdout)
    assert (report["complete"], report["lost_records"]) == (True, 0)
    assert {row["name"]: row["count"] for row in report["kernels"]} == HEAT_KERNELS
    assert {row["name"]: row["count"] for row in report["ranges"]}["round"] == 10

    run("cc", HERE / "client.c", "-o", "client", *flags, "-lroctracer64", "-lroctx64")
    check_client("./client", prefix)

    run(commands / "rocprofv2", "--kernel-trace", "--plugin", "file", "-d", "v2", "./heat")
    assert "".join(file.read_text() for file in Path("v2").rglob("*.csv")).count("sum_rows") == 10
    for command in [commands / "rocprof", commands / "rocsys", bin / "show_kernel_debug_data"]:
        assert f"Usage: {command.name} " in run(command, "--help").stdout
    return prefix


def check_pkg_config(folder, prefix):
    environment = os.environ | {"PKG_CONFIG_PATH": str(folder)}
    parts = [f"kernscope-{part}" for part in ["roctx-sdk", "rocprofiler", "dump"]]
    for packages in [["kernscope"], ["kernscope", *parts]]:
        flags = shlex.split(run("pkg-config", "--cflags", "--libs", *packages, env=environment).stdout)
        run("cc", HERE / "client.c", "-o", "by-pkg-config", *flags)
        check_client("./by-pkg-config", prefix)


def check_cmake(root, prefix):
    run("cmake", "-S", HERE, "-B", "by-cmake", f"-DCMAKE_PREFIX_PATH={root}")
    run("cmake", "--build", "by-cmake")
    check_client("by-cmake/client", prefix)


def check_rocm_layout(rocm, prefix):
    libraries = [rocm / "lib/libroctracer64.so", rocm / "lib/libroctx64.so"]
    flags = [f"-I{rocm}/roctracer/include", *libraries, f"-Wl,-rpath,{rocm}/lib"]
    run("cc", HERE / "client.c", "-o", "by-rocm", *flags)
    check_client("./by-rocm", prefix)
    assert "kernscope" in run(rocm / "bin/rocprofv2", "--version").stdout


def make_rocm(folder):
    """Some of a real ROCm, whose commands print their arguments."""
    for name in ["bin/rocprof", "lib/librocprofiler64.so.1", "lib/libroctx64.so.4"]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text('#!/bin/sh\necho "AMD\'s $*"\n')
        (folder / name).chmod(0o755)
    return folder
