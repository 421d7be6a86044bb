"""The call sequences of Kineto, HPCToolkit, Score-P and Caliper, around real HIP and OpenCL work."""

import itertools
import os
from typing import NamedTuple

import pytest

from amd.fixtures import installed
from amd.runtimes import HIP_5, HIP_6, built
from roctracer.tracer_tool import AMD_HEADERS, PROGRAMS
from support import paths
from support.commands import run
from support.programs import program

LAUNCHES = 400
LIB = paths.DIST / "lib"


class Line(NamedTuple):
    kind: str
    label: str
    name: str
    number: int
    detail: int = 0


class Replay:
    def __init__(self, output, hip):
        words = (line.split() for line in output.splitlines())
        self.lines = [Line(*line[:3], *map(int, line[3:])) for line in words]
        self.hip = hip
        self.launch = "hipLaunchKernel" if hip else "hipModuleLaunchKernel"

    def of(self, kind, name=None):
        return [line for line in self.lines if line.kind == kind and name in (None, line.name)]

    def assert_each_launch_has_its_kernel(self, kind):
        launches, kernels = self.of(kind, self.launch), self.of("dispatch")
        assert len(launches) == LAUNCHES
        assert sorted(kernel.number for kernel in kernels) == [launch.number for launch in launches]
        # The older HIP names no kernel in its records.
        if self.hip is not HIP_5:
            assert {kernel.name for kernel in kernels} == {"_Z5alphaPi" if self.hip else "alpha"}


@pytest.fixture(params=[None, HIP_5, HIP_6], ids=["opencl", "hip5", "hip6"])
def replay(request):
    source = PROGRAMS / "replays.cpp"
    replays = built(
        "replays",
        [source],
        *[
            "c++",
            "-D__HIP_PLATFORM_AMD__",
            f"-I{AMD_HEADERS}/roctracer",
            f"-I{AMD_HEADERS}",
            f"-I{paths.PROGRAMS}",
        ],
        *[source, f"-L{LIB}", f"-Wl,-rpath,{LIB}", "-lroctracer64", "-lroctx64", "-ldl"],
    )
    if hip := request.param:
        scene, environment = installed(hip).build("scenes.hip", "-shared"), hip.environment
        if hip.prefix:
            # This HIP needs the newer C++ library that comes with it.
            environment["LD_LIBRARY_PATH"] = str(hip.prefix / "lib")
    else:
        scene, environment = program(PROGRAMS / "opencl_scene", f"-I{paths.PROGRAMS}", "-shared", "-fPIC"), {}
    return lambda tool: Replay(
        run(replays, tool, scene, str(LAUNCHES), env=os.environ | environment).stdout, hip
    )


def test_kineto(replay):
    seen = replay("kineto")
    # The scene is played again after the stop, which must leave no trace.
    seen.assert_each_launch_has_its_kernel("exit")
    assert [call.number for call in seen.of("enter")] == [call.number for call in seen.of("exit")]
    assert (len(seen.of("exit", "hipMalloc")), seen.of("exit", "hipFree")) == (1, [])
    assert len(seen.of("copy")) == 2
    assert max(batch.number for batch in seen.of("batch")) <= 0x4000
    assert len(seen.of("closed")) == 1


def test_hpctoolkit(replay):
    seen = replay("hpctoolkit")
    seen.assert_each_launch_has_its_kernel("call")
    records = [line for line in seen.lines if line.label == "default"]
    pairs = [(first, second) for first, second in itertools.pairwise(records) if first.kind == "external"]
    assert [first.detail for first, _ in pairs] == list(range(1000, 1000 + LAUNCHES))
    assert all((second.name, second.number) == (seen.launch, first.number) for first, second in pairs)
    assert [(line.name, line.number) for line in seen.of("roctx")] == [("phase", 1), ("-", 2)]
    assert bool(seen.of("hsa", "hsa_queue_create")) == (seen.hip is not None)


def test_score_p(replay):
    seen = replay("scorep")
    seen.assert_each_launch_has_its_kernel("enter")
    expected = {seen.launch: "kernel", "hipMalloc": "memory", "hipFree": "memory"}
    assert {call.label for call in seen.of("exit")} == {"kernel", "memory", "other"}
    assert all(call.label == expected.get(call.name, "other") for call in seen.of("exit"))
    assert seen.of("copy") == []
    assert len(seen.of("allocate")) == len(seen.of("free")) > 0


def test_caliper(replay):
    seen = replay("caliper")
    seen.assert_each_launch_has_its_kernel("enter")
    kinds = [line.kind for line in seen.lines]
    assert kinds.index("played") < kinds.index("batch")
    start, end = (clock.detail for clock in seen.of("clock"))
    assert all(start < kernel.detail < end for kernel in seen.of("dispatch"))
