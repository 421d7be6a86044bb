"""A ROCTracer client on the stand-in CUDA driver, alone and beside a recording."""

import os
import sys
from pathlib import Path

import pytest

from roctracer.example import client_library
from roctracer.printed_trace import Trace
from support.commands import run

SCENES = Path(__file__).parent / "programs/cuda_twins.py"


def scene(name):
    return [sys.executable, SCENES, client_library(), name]


@pytest.fixture(params=["alone", "recorded", "paused"])
def play(request, record, stand_in):
    """Gives the client's trace. A recording beside it must hold `kernels`, and a paused one nothing."""

    def play(name, kernels):
        if request.param == "alone":
            output = run(*scene(name), env=os.environ | stand_in).stdout
        else:
            paused = request.param == "paused"
            capture = record(scene(name), *["--start-paused"] * paused, env=stand_in)
            assert capture.whole_report().total("kernels") == (0 if paused else kernels)
            output = capture.stdout
        return Trace(output).check_calls().check_work()

    return play


def kernel_names(trace):
    return [op.text for op in trace.of("device") if op.text]


def test_calls_and_work_appear_as_hip(play):
    trace = play("known_work", kernels=4)
    assert trace.names("enter") == [
        *["hipMalloc", "hipMemcpy", "hipLaunchKernel", "hipModuleLaunchKernel"],
        *["hipMemsetD8Async", "hipGraphLaunch", "hipStreamSynchronize"],
    ]
    allocation, copy, launch, direct, *_ = trace.of("exit")
    assert (allocation.bytes, allocation.ptr) == (4096, "0xabc000")
    assert (copy.dst, copy.src, copy.bytes, copy.kind) == ("0xabc000", "0x1000", 4096, 1)
    assert [launch.grid, launch.block, direct.grid, direct.block] == ["11x12x13", "4x5x6", "1x2x3", "4x5x6"]
    assert trace.work_by_call() == {
        ("hipMemcpy", "CopyHostToDevice"): 1,
        ("hipLaunchKernel", "KernelExecution"): 1,
        ("hipModuleLaunchKernel", "KernelExecution"): 1,
        (None, "CopyDeviceToHost"): 1,
        ("hipMemsetD8Async", "FillBuffer"): 1,
        ("hipGraphLaunch", "Task"): 2,
    }
    assert kernel_names(trace) == ["_Z5saxpyIfEvPT_", "direct", "first", "second"]
    assert [op.bytes for op in trace.of("device") if not op.text] == [4096, 64, 128]
    saxpy = trace.of("device", "KernelExecution")[0]
    assert (saxpy.device, saxpy.queue) == (3, 7)
    assert launch.time <= saxpy.begin < saxpy.end - 1_990_000
    assert saxpy.end <= trace.calls[direct.id].begin


def test_a_flush_delivers_what_has_finished_behind_a_running_kernel(play):
    trace = play("flush_beside_a_running_kernel", kernels=2)
    order = [line.text or line.what for line in trace.lines if line.what in ("device", "flushed")]
    assert order == ["beside", "flushed", "running", "flushed"]


def test_a_client_joins_a_running_driver(play):
    assert kernel_names(play("client_comes_late", kernels=2)) == ["later"]


def test_nothing_is_seen_while_stopped_but_the_exit_of_an_entered_call(play):
    trace = play("stop_and_start", kernels=3)
    assert trace.names("exit") == ["hipModuleLaunchKernel", "hipStreamSynchronize", "hipModuleLaunchKernel"]
    assert kernel_names(trace) == ["before", "after"]


def test_a_client_with_no_recorder_is_told_why_it_sees_nothing(stand_in):
    assert "KERNSCOPE_CUPTI" in run(*scene("without_cupti"), env=os.environ | stand_in).stderr
