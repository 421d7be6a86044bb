"""The example, and the headers under each compiler. CUDA and HIP code is only compiled here, not run."""

import os
import shutil
from pathlib import Path

import pytest

from device_dump.running import Dump
from support.commands import kernscope, run
from support.paths import DIST, ROOT, VENDOR

SCENES = ROOT / "tests/gpu/programs/dump/scenes.cu"
COMPILERS = {
    "cuda": [VENDOR / "cuda13/nvidia/cu13/bin/nvcc", "-arch=sm_75", "-Xcompiler=-Wall,-Wextra,-Werror"],
    "hip": ["hipcc", "--offload-arch=gfx90a", "-Wall", "-Wextra", "-Werror"],
}


@pytest.fixture(params=COMPILERS)
def compiler(request):
    command = COMPILERS[request.param]
    if not shutil.which(command[0]):
        (pytest.fail if "CI" in os.environ else pytest.skip)(f"{command[0]} is not installed")
    return command


@pytest.fixture
def example():
    ignored = shutil.ignore_patterns("dumps", "softmax-*")
    shutil.copytree(ROOT / "examples/kernel-dump", ".", dirs_exist_ok=True, ignore=ignored)
    return lambda *variables: run("make", f"KERNSCOPE_PREFIX={DIST}", *variables)


def test_the_example_finds_its_nan(example):
    example("CFLAGS=-std=c99 -Wall -Wextra -pedantic -Werror")
    run("./softmax-opencl")
    assert Dump("dump.json").texts("printf") == ["the sum is 1734.3\n", "the sum is inf\n"]
    ending = kernscope("dump", "show", "dump.json").stdout.splitlines()[-3:]
    assert "First NaN: label 2, block 1, occurrence 0, element [5]" in ending[-1]
    assert "\n".join(ending) in Path("README.md").read_text()
    assert "there is no column 8" in run("./softmax-opencl", "9", status=1).stderr


def test_one_macro_removes_the_opencl_calls_and_the_library():
    shutil.copy(ROOT / "examples/kernel-dump/softmax.cl", ".")
    # The example puts this text into its kernel's build options.
    include = f'-DKERNSCOPE_INCLUDE="{DIST}/include -DKERNSCOPE_DUMP=0"'
    source = ROOT / "examples/kernel-dump/softmax.c"
    run(
        "cc",
        "-Wall",
        "-Wextra",
        "-Werror",
        "-DKERNSCOPE_DUMP=0",
        include,
        f"-I{DIST}/include",
        source,
        "-lOpenCL",
    )
    assert run("./a.out", "9", env=os.environ | {"ASCEND_DUMP_PATH": "out"}).stderr == ""
    assert not Path("out").exists()


def test_device_code_compiles_but_is_not_run(compiler):
    def compiled(*flags):
        run(*compiler, "-std=c++17", f"-I{DIST}/include", "-c", SCENES, "-o", "scenes.o", *flags)
        return Path("scenes.o").read_bytes()

    # One name from the host's side, and one from the device's.
    names = [b"ksd_save", b"[ASSERT]"]
    with_dumps, without = compiled(), compiled("-DKERNSCOPE_DUMP=0", "-w")
    assert [(name in with_dumps, name in without) for name in names] == [(True, False)] * 2


def test_the_example_compiles_but_is_not_run(compiler):
    source = ROOT / "examples/kernel-dump/softmax.cu"
    run(*compiler, "-std=c++17", f"-I{DIST}/include", "-c", source, "-o", "softmax.o")
    assert b"ksd_save" in Path("softmax.o").read_bytes()
