"""`kernscope record` on AMD's real runtimes. The stand-in's times say nothing of any GPU's speed."""

import os
import signal
import sys

import pytest

from amd.runtimes import DISPATCH_NS, HERE, built
from roctracer.clients import OUR_ROCTX, amd_roctx
from support.commands import kernscope, wait_until

ALPHA, BETA = "alpha(int*)", "beta(float)"
MEBIBYTE = 1 << 20


def scene(hip, name, count=1):
    return [hip.build("scenes.hip"), name, str(count)]


def test_5000_launches_give_exactly_their_records(hip, record):
    capture = record(scene(hip, "launches", 5000), env=hip.environment)
    report = capture.whole_report()
    assert report.by_name("kernels") == {ALPHA: 5000}
    assert report.by_name("copies") == {"HtoD": 1, "DtoH": 1}
    assert report.by_name("copies", "bytes") == {"HtoD": MEBIBYTE, "DtoH": MEBIBYTE}
    calls = {"hipLaunchKernel": 5000, "hipMemcpy": 2, "hipMalloc": 1, "hipFree": 1, "hipDeviceSynchronize": 1}
    assert report.by_name("calls") == calls
    [device] = report.devices
    assert device["device"] == 0
    assert device["name"]
    assert report.counter("work_without_call") == 0
    durations = capture.rows("SELECT quantile_disc(duration_ns, [0.05, 0.95]) FROM kernels")[0][0]
    assert durations == pytest.approx([DISPATCH_NS] * 2, rel=0.01)
    shapes = "SELECT DISTINCT grid_x, grid_y, block_x, shared_bytes, stream FROM kernels"
    assert capture.rows(shapes) == [(4, 2, 64, 128, 0)]
    follow_their_calls = """SELECT count(DISTINCT correlation) FROM kernels JOIN calls USING (correlation)
        WHERE calls.name = 'hipLaunchKernel' AND kernels.start_ns >= calls.start_ns"""
    assert capture.value(follow_their_calls) == 5000
    assert capture.value("SELECT bytes FROM calls WHERE name = 'hipMalloc'") == MEBIBYTE


def test_threads_that_share_a_hardware_queue_keep_their_kernels(hip, record):
    capture = record(scene(hip, "threads", 1000), env=hip.environment | {"GPU_MAX_HW_QUEUES": "1"})
    capture.whole_report()
    rows = capture.rows("SELECT stream, thread, count(DISTINCT correlation) FROM kernels GROUP BY ALL")
    assert sorted((stream, count) for stream, _, count in rows) == [(1, 1000), (2, 1000)]


def test_a_graph_s_kernels_belong_to_its_launch_and_not_to_its_capture(hip, record):
    capture = record(scene(hip, "graph", 3), env=hip.environment)
    assert capture.whole_report().by_name("kernels") == {ALPHA: 3, BETA: 3}
    launchers = "SELECT DISTINCT calls.name FROM kernels JOIN calls USING (correlation)"
    assert capture.rows(launchers) == [("hipGraphLaunch",)]


@pytest.mark.parametrize(
    ("name", "kernels"),
    [("refused_launch", 3), ("host_callback", 6), ("host_callback_first", 6), ("forks", 6)],
)
def test_awkward_programs_are_whole(hip, record, name, kernels):
    assert record(scene(hip, name, 3), env=hip.environment).whole_report().by_name("kernels") == {
        ALPHA: kernels
    }


def test_a_set_is_a_memory_operation_and_not_the_kernel_that_does_it(hip, record):
    capture = record(scene(hip, "sets", 2), env=hip.environment)
    report = capture.whole_report()
    assert (report.by_name("copies"), report.by_name("kernels")) == ({"memset": 2}, {ALPHA: 2})
    assert capture.rows("SELECT stream FROM copies UNION SELECT stream FROM kernels") == [(1,)]


def test_work_that_hip_submits_from_its_own_thread_is_counted_once(hip6, record):
    capture = record(scene(hip6, "launches", 20), env=hip6.environment | {"AMD_DIRECT_DISPATCH": "0"})
    report = capture.whole_report()
    assert report.by_name("kernels") == {ALPHA: 20}
    assert report.by_name("copies", "bytes") == {"HtoD": MEBIBYTE, "DtoH": MEBIBYTE}


@pytest.mark.parametrize("roctx", [lambda: OUR_ROCTX, amd_roctx], ids=["ours", "amd"])
def test_ranges_hold_their_launches(hip6, record, roctx):
    environment = hip6.environment | {"ROCTX": str(roctx())}
    report = record(scene(hip6, "ranges", 10), env=environment).whole_report()
    assert report.by_name("ranges", "device_ns") == {"step": report.by_name("kernels", "sum_ns")[ALPHA]}


def test_a_killed_program_keeps_its_work_and_names_the_stuck_launch(hip, start):
    recording = start(scene(hip, "hang", 10), env=hip.environment)
    pid = recording.reach("hung")
    wait_until(lambda: recording.report().total("kernels") == 10, "the finished kernels")
    os.kill(pid, signal.SIGKILL)
    report = recording.finish(128 + signal.SIGKILL).report()
    assert not report.complete
    assert report.by_name("kernels") == {ALPHA: 10}
    assert [launch["name"] for launch in report.unfinished] == ["endless()"]


def test_only_the_window_is_recorded(hip6, start):
    recording = start(scene(hip6, "gates", 7), "--start-paused", env=hip6.environment)
    for gate, command in [("first", "start"), ("second", "stop"), ("third", None)]:
        recording.reach(gate)
        if command:
            kernscope(command, recording.path)
        recording.open(gate)
    report = recording.finish().whole_report()
    assert report.by_name("kernels") == {ALPHA: 7}
    assert report.by_name("calls") == {"hipLaunchKernel": 7, "hipDeviceSynchronize": 1}


def test_hip_may_be_opened_late_and_privately(hip, record):
    library = hip.build("scenes.hip", "-shared")
    script = f"import ctypes; ctypes.CDLL('{library}', ctypes.RTLD_LOCAL).play(b'launches', 4)"
    report = record([sys.executable, "-c", script], "--api", "all", env=hip.environment).whole_report()
    assert report.by_name("kernels") == {ALPHA: 4}
    assert report.by_name("calls")["__hipPushCallConfiguration"] == 4


def test_losing_the_hook_makes_the_capture_incomplete(hip, record):
    report = record(scene(hip, "steal_hook", 5), env=hip.environment).report()
    assert not report.complete
    assert report.warns_of("took HIP's one hook")
    assert report.by_name("calls")["hipLaunchKernel"] == 5
    assert report.by_name("kernels") == {ALPHA: 10}


def test_a_program_of_hsa_alone_is_recorded(hip, record):
    report = record([hip.build("hsa_work.c"), "2"], env=hip.environment).whole_report()
    assert report.by_name("kernels") == {"(unnamed kernel)": 2}
    assert report.by_name("copies", "bytes") == {"HtoD": 2 * MEBIBYTE}
    assert report.by_name("calls") == {"hsa_kernel_dispatch_packet": 2, "hsa_amd_memory_async_copy": 2}


def test_a_queue_may_fill_and_hsa_may_start_again(hip, record):
    capture = record([hip.build("full_queue.c"), "2", "1000"], env=hip.environment)
    assert capture.whole_report().total("kernels") == 2000
    assert "leak" not in capture.stderr


def test_hip_may_run_far_ahead_of_the_device(hip, record):
    capture = record(scene(hip, "threads", 1000), env=hip.environment | {"ROC_AQL_QUEUE_SIZE": "64"})
    assert capture.whole_report().by_name("kernels") == {ALPHA: 2000}


def test_an_unknown_hip_s_layout_is_not_guessed(hip6, record):
    source = HERE / "programs/future_hip.c"
    future = built(
        "libamdhip64.so", [source], "cc", "-shared", "-fPIC", "-Wl,-soname,libamdhip64.so.99", source
    )
    environment = {"LD_PRELOAD": f"{hip6.environment['LD_PRELOAD']}:{future}"}
    command = [hip6.build("hsa_work.c"), "1"]
    capture = record(command, env=environment)
    report = capture.report()
    assert (capture.stdout, report.complete, report.total("kernels")) == ("frame untouched\n", False, 1)
    assert report.warns_of("does not know the layout", "KERNSCOPE_HIP_API_DATA_SIZE")

    capture = record(command, output="told.kscope", env=environment | {"KERNSCOPE_HIP_API_DATA_SIZE": "2000"})
    assert capture.whole_report().by_name("calls")["hipDeviceSynchronize"] == 1


def test_with_no_driver_the_reason_is_given(hip6, record):
    if os.path.exists("/dev/kfd"):
        pytest.skip("this machine has AMD's driver")
    assert "found no AMD driver" in record(scene(hip6, "launches"), status=1).stderr


def test_doctor_records_hip(hip6):
    environment = os.environ | hip6.environment | {"ROCM_PATH": str(hip6.prefix)}
    lines = kernscope("doctor", env=environment).stdout.splitlines()
    assert ["HIP", "ok"] in [line.split()[:2] for line in lines], lines
