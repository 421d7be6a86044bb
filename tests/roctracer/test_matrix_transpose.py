"""examples/matrix-transpose, on each runtime that runs without a GPU."""

import os
from pathlib import Path

import pytest

from amd.runtimes import ARCHITECTURE
from roctracer.example import make
from roctracer.printed_trace import Trace
from support.commands import run
from support.paths import DIST, VENDOR

OPENCL = {"copy": "hipMemcpyWithStream", "launch": "hipModuleLaunchKernel"}
HIP = {"copy": "hipMemcpy", "launch": "hipLaunchKernel"}
# The stand-in for AMD's driver runs no kernel, so the result is wrong.
WRONG_RESULT = 1


def make_for(hip, target):
    return make(target, f"HIPFLAGS=--offload-arch={ARCHITECTURE}", f"HIP_PATH={hip.prefix or ''}")


def check_opencl(output):
    Trace(output).check_example(**OPENCL).check_example_work(**OPENCL)


def test_opencl_needs_no_variables():
    check_opencl(run(make("transpose-opencl")).stdout)


def test_a_client_and_a_recording_both_see_opencl(record):
    capture = record([make("transpose-opencl")])
    check_opencl(capture.stdout)
    report = capture.whole_report()
    assert (report.by_name("kernels"), report.by_name("copies")) == (
        {"transpose_tiles": 3},
        {"HtoD": 3, "DtoH": 3},
    )
    assert report.by_name("ranges")["transpose"] == report.by_name("calls")["clEnqueueNDRangeKernel"] == 3


def test_a_paused_recording_takes_nothing_from_the_client_or_for_it(record):
    capture = record([make("transpose-opencl")], "--start-paused")
    check_opencl(capture.stdout)
    report = capture.whole_report()
    assert (report.kernels, report.copies, report.calls) == ([], [], [])


def test_hip(hip):
    program = make_for(hip, "transpose-hip")
    if hip.prefix:
        assert f"{hip.prefix}/lib/libamdhip64" in run("ldd", program).stdout
    trace = Trace(run(program, env=os.environ | hip.environment, status=WRONG_RESULT).stdout)
    trace.check_example(**HIP)
    copies = {op.id for op in trace.of("device") if op.name.startswith("Copy")}
    assert copies == {call.id for call in trace.of("call", "hipMemcpy")}


def test_cuda_builds():
    toolkit = VENDOR / "cuda13/nvidia/cu13"
    program = make(
        "transpose-cuda", f"NVCC={toolkit}/bin/nvcc", "NVCCFLAGS=-arch=sm_90", f"LDFLAGS=-L{toolkit}/lib"
    )
    assert f"{DIST}/lib/libroctracer64.so.4" in run("ldd", program).stdout


def run_under_the_tool(program, environment, status):
    """Gives the lines of each file that the tool wrote."""
    assert "roctracer" not in run("ldd", program).stdout
    preload = f"{environment.get('LD_PRELOAD', '')} {DIST}/lib/roctracer/libroctracer_tool.so"
    settings = {"LD_PRELOAD": preload, "ROCTRACER_DOMAIN": "hip:roctx", "ROCP_OUTPUT_DIR": "."}
    run(program, env=os.environ | settings, status=status)
    return {file.name.partition("_")[2]: file.read_text().splitlines() for file in Path().glob("*_trace.txt")}


def check_tool_files(files, launch):
    ranges = [line.split(maxsplit=2)[2].split(":") for line in files["roctx_trace.txt"]]
    rounds = [("1", '"transpose"'), ("2", '""')] * 3
    assert [(op, text) for op, _, text in ranges] == [
        ("3", '"device open"'),
        *rounds,
        ("4", '""'),
        ("0", '"checked"'),
    ]
    launches = [line.rpartition(":")[2] for line in files["hip_api_trace.txt"] if f" {launch}(" in line]
    work = [line.split(":")[-2] for line in files["hcc_ops_trace.txt"]]
    assert [work.count(correlation) for correlation in launches] == [1, 1, 1]


def test_the_variant_with_only_ranges_runs_under_the_tool_on_opencl():
    check_tool_files(run_under_the_tool(make("transpose-opencl-roctx"), {}, 0), OPENCL["launch"])


def test_the_variant_with_only_ranges_runs_under_the_tool_on_hip(hip):
    files = run_under_the_tool(make_for(hip, "transpose-hip-roctx"), hip.environment, WRONG_RESULT)
    check_tool_files(files, HIP["launch"])


@pytest.mark.parametrize("separator", [":", ";"])
def test_the_build_takes_the_first_prefix_with_a_tracer(separator):
    prefix = Path("prefix").absolute()
    prefix.symlink_to(DIST)
    program = make(
        "transpose-opencl", f"CMAKE_PREFIX_PATH={separator.join(['/usr/none', str(prefix), str(DIST)])}"
    )
    assert f"{prefix}/lib/libroctracer64.so.4" in run("ldd", program).stdout
