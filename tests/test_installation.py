"""The tree that `cargo xtask dist` makes, and the commands that describe it."""

import shutil
import subprocess
from pathlib import Path

import pytest

from support.capture import Report
from support.commands import TIMEOUT, kernscope, run
from support.paths import DIST, KERNSCOPE
from support.programs import puppet


def test_prefix_names_the_folder_with_the_libraries_and_headers():
    prefix = Path(kernscope("prefix").stdout.removesuffix("\n"))
    assert prefix == DIST
    assert (prefix / "lib/libroctx64.so").samefile(prefix / "lib/libroctx64.so.4")
    assert (prefix / "include/roctracer/roctx.h").is_file()


@pytest.mark.parametrize("name", ["with a space", "with:colon"])
def test_a_moved_tree_works_and_uses_its_own_libraries(tmp_path, name):
    moved = shutil.copytree(DIST, tmp_path / name, symlinks=True)
    Path("link").symlink_to(moved / "bin/kernscope")
    assert run("./link", "prefix").stdout == f"{moved}\n"

    run("./link", "record", "-o", "run.kscope", "--", *puppet("push step launch alpha 3 finish pop"))
    report = Report("run.kscope").assert_whole()
    assert (report.by_name("kernels"), report.by_name("ranges")) == ({"alpha": 3}, {"step": 1})
    assert str(DIST) not in run("./link", "record", "--", "cat", "/proc/self/maps").stdout


def test_a_program_without_its_libraries_says_what_is_missing():
    Path("bin").mkdir()
    alone = shutil.copy(DIST / "bin/kernscope", "bin")
    assert "libkernscope" in run(alone, "record", "--", "true", status=125).stderr


def test_the_libraries_need_no_vendors_library():
    libraries = list((DIST / "lib").glob("*.so*"))
    assert libraries
    for library in libraries:
        lines = run("readelf", "--dynamic", library).stdout.splitlines()
        needed = {line.split("[")[1].split(".so")[0] for line in lines if "(NEEDED)" in line}
        assert {name for name in needed if not name.startswith("ld-")} <= {
            "libc",
            "libdl",
            "libgcc_s",
            "libm",
            "libpthread",
            "librocprofiler-sdk-roctx",
            "libroctx64",
        }


def test_doctor_finds_pocl_and_speaks_of_cuda():
    findings = kernscope("doctor").stdout
    device = run("clinfo", "--list").stdout.split("Device #0: ")[1].strip()
    assert device in findings
    assert "CUDA" in findings


def test_doctor_gives_the_cure_for_a_missing_opencl_device(tmp_path, monkeypatch):
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path))
    result = subprocess.run([KERNSCOPE, "doctor"], capture_output=True, text=True, timeout=TIMEOUT)
    assert "pocl-opencl-icd" in result.stdout


@pytest.mark.parametrize(
    "arguments", [[], ["unknown"], ["report"], ["export", "run.kscope", "--format", "gif"]], ids=str
)
def test_wrong_usage_gives_2(arguments):
    assert kernscope(*arguments, status=2).stdout == ""
