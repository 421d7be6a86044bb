"""Programs that were not written for these tests, recorded unmodified."""

import collections
import re
import sys
from pathlib import Path

from support.paths import PROGRAMS, ROOT
from support.programs import program


def record_beside_pocls_tracer(record, command):
    """Records `command`, and checks the kernels against those that PoCL's own tracer saw in the same run."""
    recording = record(command, env={"POCL_TRACING": "text", "POCL_TRACING_OPT": "pocl.log"})
    launches = re.findall(r"ndrange_kernel \| running .* name=(\w+)", Path("pocl.log").read_text())
    assert launches
    assert recording.whole_report().by_name("kernels") == collections.Counter(launches)
    return recording


def test_clpeak(record):
    recording = record(["clpeak", "--kernel-latency"])
    assert "Kernel launch latency" in recording.stdout
    assert recording.whole_report().total("kernels") == 20_002


def test_clblast(record):
    recording = record_beside_pocls_tracer(record, ["clblast_test_xaxpy"])
    assert set(re.findall(r"(\d+) test\(s\) failed", recording.stdout)) == {"0"}


def test_pyopencl(record):
    recording = record_beside_pocls_tracer(record, [sys.executable, PROGRAMS / "pyopencl_sum.py"])
    assert recording.stdout == "1000000\n"
    assert recording.report().by_name("copies", "bytes") == {"HtoD": 4000, "DtoH": 4}


def test_the_example(record):
    recording = record([program(ROOT / "examples/opencl/heat")])
    assert "no heat was lost" in recording.stdout
    report = recording.whole_report()
    assert report.by_name("kernels") == {"heat_centre": 200, "diffuse": 200, "sum_rows": 10}
    assert report.by_name("ranges") == {"set up": 1, "round": 10, "simulate": 10, "measure": 10}
    assert report.by_name("copies", "bytes") == {"HtoD": 512 * 512 * 4, "DtoH": 10 * 512 * 4}
