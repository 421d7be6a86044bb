"""Clients that nobody here wrote, unmodified, on our libraries."""

import json
import os
import sys
from pathlib import Path

import pytest

from amd.runtimes import DISPATCH_NS
from roctracer.tracer_tool import PROGRAMS, lines, trace
from support.commands import run
from support.paths import DIST, VENDOR

BINDINGS = {"PYTHONPATH": str(VENDOR / "rocm-bindings")}
ANNOTATIONS = """
from rocm.bindings import roctx
assert (roctx.roctx_version_major(), roctx.roctx_version_minor()) == ((4,), (1,))
assert [roctx.roctxRangePushA(name) for name in (b"outer", b"inner")] == [(0,), (1,)]
roctx.roctxMarkA(b"here")
assert [roctx.roctxRangePop() for _ in range(2)] == [(1,), (0,)]
assert roctx.roctxRangeStartA(b"far") == (1,)
roctx.roctxRangeStop(1)
"""


@pytest.mark.parametrize("finding", [{"ROCM_PATH": DIST}, {"LD_LIBRARY_PATH": DIST / "lib"}], ids=min)
def test_amds_python_binding_under_the_tracer_tool(finding):
    trace([sys.executable, "-c", ANNOTATIONS], ROCTRACER_DOMAIN="roctx", **BINDINGS, **finding)
    expected = [(1, "outer"), (1, "inner"), (0, "here"), (2, ""), (2, ""), (3, "far"), (4, "")]
    assert [(line.op, line.message) for line in lines("roctx_trace")] == expected


def test_amds_python_binding_in_a_recording(record):
    report = record([sys.executable, "-c", ANNOTATIONS], env=BINDINGS).whole_report()
    assert {"outer": 1, "inner": 1, "far": 1}.items() <= report.by_name("ranges").items()


def test_amds_nvtx_module():
    script = "import nvtx\nwith nvtx.annotate('step'):\n    nvtx.mark('here')"
    trace([sys.executable, "-c", script], ROCTRACER_DOMAIN="roctx", ROCM_PATH=DIST, **BINDINGS)
    assert [(line.op, line.message) for line in lines("roctx_trace")] == [(1, "step"), (0, "here"), (2, "")]


def test_proton(hip6):
    environment = hip6.environment | {
        "PYTHONPATH": str(VENDOR / "triton/triton/_C"),
        "LD_LIBRARY_PATH": f"{DIST}/lib:{hip6.prefix}/lib",
    }
    scene = hip6.build("scenes.hip", "-shared")
    run(sys.executable, PROGRAMS / "proton_session.py", scene, env=os.environ | environment)
    for session in range(2):
        root, _devices = json.loads(Path(f"{session}.hatchet").read_text())
        scopes = {scope["frame"]["name"]: scope["children"] for scope in root["children"]}
        for name, launches in [("few", 3), ("many", 200 + session)]:
            [kernel] = scopes[name]
            assert "alpha" in kernel["frame"]["name"]
            assert (kernel["metrics"]["count"], kernel["metrics"]["device_id"]) == (launches, "0")
            assert kernel["metrics"]["time (ns)"] == pytest.approx(launches * DISPATCH_NS, rel=0.02)
