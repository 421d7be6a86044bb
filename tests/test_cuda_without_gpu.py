"""The CUDA back end, on a stand-in driver that is built against NVIDIA's real headers and CUPTI."""

import json
import os
import signal
import sys

import pytest

from support.commands import wait_until
from support.paths import PROGRAMS


def scene(*arguments):
    return [sys.executable, PROGRAMS / "cuda_scenes.py", *arguments]


def test_records_are_decoded(record, stand_in):
    capture = record(scene("known_work"), env=stand_in)
    report = capture.whole_report()
    [kernel] = capture.rows(
        "SELECT name, device, stream, grid_x, grid_y, grid_z, block_x, block_y, block_z, registers,"
        " shared_bytes, ranges FROM kernels"
    )
    assert kernel == ("void saxpy<float>(float*)", 3, 7, 11, 12, 13, 4, 5, 6, 40, 1024, '["step"]')
    assert capture.value("SELECT duration_ns FROM kernels") > 1_990_000
    gibibytes = {"HtoD": 3, "DtoH": 12, "DtoD": 48, "HtoH": 64, "PtoP": 128, "memset": 256}
    assert report.by_name("copies", "bytes") == {kind: size << 30 for kind, size in gibibytes.items()}
    allocations = capture.rows("SELECT bytes, address FROM calls WHERE kind = 'allocate' ORDER BY start_ns")
    assert allocations == [(4096, 0xABC000), (1536, 0xABC000)]
    assert capture.rows("SELECT name, error FROM calls WHERE error IS NOT NULL") == [("cuLaunchKernel", 1)]
    assert {"cuStreamSynchronize", "cuCtxGetCurrent"} & set(report.by_name("calls")) == {
        "cuStreamSynchronize"
    }


def test_api_all_adds_the_other_calls(record, stand_in):
    report = record(scene("known_work"), "--api", "all", env=stand_in).whole_report()
    assert report.by_name("calls")["cuCtxGetCurrent"] == 1


def test_a_graph_keeps_the_ranges_that_captured_it_in_a_pause(record, stand_in):
    capture = record(scene("graph_captured_in_a_pause"), "--capture-range", "cuda-profiler", env=stand_in)
    capture.whole_report()
    assert capture.stdout == "0\n", "activity must stay off until it is needed"
    kernels = capture.rows("SELECT name, captured_ranges FROM kernels ORDER BY start_ns")
    assert kernels == [("first", '["attention"]'), ("second", '["mlp"]')]


@pytest.mark.parametrize("shape", ["stream", "graph"])
@pytest.mark.parametrize("killed", [True, False])
def test_a_hang_hides_nothing_that_finished(start, stand_in, shape, killed):
    recording = start(scene("hang", shape), env=stand_in)
    pid = recording.reach("hung")
    finished = {"before": 1000, "first": 1, "beside": 20}

    def shows_the_hang():
        report = recording.report()
        unfinished = [launch["name"] for launch in report.unfinished]
        return (report.by_name("kernels"), report.total("copies"), unfinished) == (
            finished,
            1,
            ["second", "behind"],
        )

    wait_until(shows_the_hang, "the work around the hang")
    if killed:
        os.kill(pid, signal.SIGKILL)
        recording.finish(128 + signal.SIGKILL)
        assert shows_the_hang()
    else:
        recording.open("hung")
        assert recording.finish().whole_report().by_name("kernels") == finished | {"second": 1, "behind": 1}
    assert recording.value("SELECT min(duration_ns) FROM kernels WHERE name = 'beside'") > 99_000


def test_work_in_flight_at_exit_is_unfinished_not_lost(record, stand_in):
    report = record(scene("exit_in_flight"), env=stand_in).report()
    assert (report.by_name("kernels"), report.lost_records) == ({"done": 1}, 0)
    assert [launch["name"] for launch in report.unfinished] == ["running"]


@pytest.mark.parametrize("seed", ["1", "2"])
def test_each_record_is_sent_once_whatever_the_order(record, stand_in, seed):
    capture = record(scene("shuffled", seed), env=stand_in)
    report = capture.whole_report()
    assert report.by_name("kernels") | report.by_name("copies") == json.loads(capture.stdout)
    assert capture.value("SELECT count(*) - count(DISTINCT correlation) FROM kernels") == 0


def test_another_profiler_that_came_first_is_left_alone(record, stand_in):
    capture = record(scene("after_another_profiler"), env=stand_in)
    report = capture.report()
    assert (capture.stdout, report.complete) == ("ran\n", False)
    assert report.warns_of("another profiler", "CUPTI")


@pytest.mark.parametrize(
    ("library", "cause"), [("/nonexistent.so", "does not load"), ("libm.so.6", "has no cupti")]
)
def test_an_unusable_cupti_is_explained(record, library, cause):
    code = "import ctypes, os; ctypes.CDLL('libroctx64.so').roctxRangePushA(b'step');"
    code += "print(ctypes.CDLL(os.environ['CUDA_INJECTION64_PATH']).InitializeInjection())"
    capture = record([sys.executable, "-c", code], env={"KERNSCOPE_CUPTI": library})
    assert capture.stdout == "1\n"
    assert capture.report().warns_of(cause, "KERNSCOPE_CUPTI")
    assert capture.report().by_name("ranges", "device_ns") == {"step": None}
