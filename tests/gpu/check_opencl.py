"""NVIDIA's OpenCL, with programs/opencl_work.cpp."""

import os
from pathlib import Path

from case import Skip, gpu_case
from expectations import (
    by_name,
    copy_totals,
    expect_nothing_lost,
    expect_warning,
    expect_work_follows_its_call,
)
from tables import launch_shape, read_table

PLATFORM = "NVIDIA"
NO_SUCH_PLATFORM = 77
SYSTEM_LOADER = Path("/usr/lib/x86_64-linux-gnu/libOpenCL.so.1")


def record_opencl_work(case, env=None):
    program = case.program("opencl_work.cpp", "-l:libOpenCL.so.1")
    if case.start(program, PLATFORM, env=env).wait() == NO_SUCH_PLATFORM:
        raise Skip(f"the OpenCL loader lists no {PLATFORM} platform")
    facts = case.record(program, PLATFORM, env=env).facts()
    case.equal("what the program said", facts, {"result": 201, "profiling_hidden": True})
    return case.report()


def expect_known_counts(case, report):
    expect_nothing_lost(case, report)
    case.equal("kernel counts", by_name(report["kernels"]), {"increment": 200})
    copies = {"memset": (1, 16_384), "HtoD": (1, 16_384), "DtoD": (1, 8192), "DtoH": (1, 4096)}
    case.equal("copies and sets (count, bytes)", copy_totals(report), copies)
    case.equal("launch calls", by_name(report["calls"]).get("clEnqueueNDRangeKernel"), 200)

    kernels = read_table(case.capture, "kernels")
    shape = {"grid": (64, 1, 1), "block": (64, 1, 1)}
    case.none(f"kernels not of {shape}", (kernel for kernel in kernels if launch_shape(kernel) != shape))
    expect_work_follows_its_call(case)
    finish = [call for call in read_table(case.capture, "calls") if call.name == "clFinish"]
    if case.equal("clFinish calls", len(finish), 1):
        case.none("kernels that end after clFinish", (k for k in kernels if k.end_ns > finish[0].end_ns))


def environment_with_layers(case):
    if not SYSTEM_LOADER.exists():
        raise Skip(f"needs {SYSTEM_LOADER}")
    folder = case.folder / "loader"
    folder.mkdir()
    (folder / SYSTEM_LOADER.name).symlink_to(SYSTEM_LOADER)
    search_path = f"{folder}:{os.environ.get('LD_LIBRARY_PATH', '')}".rstrip(":")
    return {"LD_LIBRARY_PATH": search_path, "OCL_ICD_VENDORS": "libnvidia-opencl.so.1"}


@gpu_case()
def loader_with_layers(case):
    expect_known_counts(case, record_opencl_work(case, environment_with_layers(case)))


@gpu_case()
def default_loader(case):
    """The CUDA toolkit's loader ignores layers: kernscope must get round that, or say so."""
    report = record_opencl_work(case)
    if report["kernels"]:
        expect_known_counts(case, report)
    else:
        expect_warning(case, report, "OpenCL.*(loader|layer)|(loader|layer).*OpenCL")
