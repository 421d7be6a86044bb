"""A ROCTracer client on OpenCL and NVTX, with no recorder."""

import os
from pathlib import Path

from roctracer.example import client_library
from roctracer.printed_trace import Trace
from support.commands import run
from support.paths import DIST, PROGRAMS, VENDOR
from support.programs import program

HERE = Path(__file__).parent / "programs"


def scene(*arguments, **options):
    return run(program(HERE / "opencl_twins", client_library()), *arguments, **options).stdout


def test_memory_calls_are_translated_or_left_out():
    trace = Trace(scene("memory")).check_calls().check_work()
    assert trace.names("enter") == [
        *["hipMalloc", "hipMalloc", "hipMemsetAsync", "hipMemcpyAsync", "hipMemcpyAsync"],
        *["hipEventSynchronize", "hipModuleGetFunction", "hipStreamSynchronize"],
    ]
    first, second, fill, copy, read, *_ = trace.of("exit")
    first, second = int(first.ptr, 16), int(second.ptr, 16)
    assert (int(fill.dst, 16), fill.bytes, fill.value) == (first + 16, 1024, 7)
    assert (int(copy.dst, 16), int(copy.src, 16), copy.bytes, copy.kind) == (second + 48, first + 32, 256, 3)
    assert [(op.name, op.id, op.bytes) for op in trace.of("device")] == [
        ("FillBuffer", fill.id, 1024),
        ("FillBuffer", 0, 512),
        ("CopyDeviceToDevice", copy.id, 256),
        ("CopyDeviceToHost", read.id, 64),
    ]


def test_a_flush_delivers_what_has_finished_and_waits_for_no_more():
    trace = Trace(scene("flush")).check_calls().check_work()
    order = [line.what for line in trace.lines if line.what in ("device", "flushed")]
    assert order == ["device", "flushed", "device", "flushed"]


def test_threads_that_launch_and_flush_get_one_record_for_each_launch():
    trace = Trace(scene("threads")).check_work()
    launches = sorted(call.id for call in trace.of("call", "hipModuleLaunchKernel"))
    assert len(launches) == 2000
    assert sorted(op.id for op in trace.of("device")) == launches
    assert len({(trace.calls[op.id].tid, op.queue) for op in trace.of("device")}) == 4


def test_other_tools_keep_their_variables():
    theirs = {"CUDA_INJECTION64_PATH": "/theirs.so", "OPENCL_LAYERS": "/their-layer.so"}
    variables = dict(
        line.partition("=")[::2] for line in scene("exec", "env", env=os.environ | theirs).splitlines()
    )
    core = f"{DIST}/lib/libkernscope.so"
    assert [variables[name] for name in [*theirs, "NVTX_INJECTION64_PATH", "PATH"]] == [
        *["/theirs.so", f"{core}:/their-layer.so", core, os.environ["PATH"]]
    ]


def test_nvtx_arrives_as_roctx():
    flags = ["-isystem", VENDOR / "cuda13/nvidia/cu13/include", PROGRAMS / "nvtx_client.c", client_library()]
    trace = Trace(run(program(HERE / "trace_throughout", *flags)).stdout)
    assert trace.ranges() == [
        *[("mark", "mark"), ("mark", "wide mark \u00e9\U0001f600")],
        *[("push", "outer"), ("push", "wide \u4e16\u754c"), ("push", "extended"), *[("pop", "")] * 4],
        *[("start", "started"), ("stop", "")],
        *[("push", "crossing"), ("push", "registered"), ("pop", ""), ("pop", "")],
        *[("mark", "in domain"), ("start", "in domain"), ("stop", "")],
    ]
    started, stopped = ([line.id for line in trace.of("roctx", name)] for name in ("start", "stop"))
    assert started == stopped == sorted(set(started))
    # The client's destructor runs after our exit handler.
    assert trace.work_by_call() == {("hipModuleLaunchKernel", "KernelExecution"): 3}
