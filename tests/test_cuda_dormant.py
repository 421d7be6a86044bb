"""What a paused CUDA process switches off, on the stand-in driver."""

import json
import sys

import pytest

from support.paths import PROGRAMS


@pytest.fixture
def play(record, stand_in):
    def play(scene, *options):
        command = [sys.executable, PROGRAMS / "cuda_pauses.py", *scene.split()]
        return record(command, "--capture-range", "cuda-profiler", *options, env=stand_in)

    return play


@pytest.mark.parametrize(
    ("options", "also_paused", "also_recording"),
    [([], [], []), (["--memory"], ["cuMemAlloc_v2"], []), (["--api", "all"], [], ["cuCtxGetCurrent"])],
)
def test_callbacks_and_activity_are_on_only_in_windows(play, options, also_paused, also_recording):
    capture = play("two_windows", *options)
    paused = {"cuGraphLaunch", *also_paused}
    recording = {"cuLaunchKernel", "cuMemcpyAsync", "cuMemAlloc_v2", "activity", *paused, *also_recording}
    assert [set(json.loads(line)) for line in capture.stdout.splitlines()] == [paused, recording] * 2
    report = capture.whole_report()
    assert report.by_name("kernels") == {"first": 1, "second": 1}
    assert report.by_name("calls") == {"cuLaunchKernel": 2}


@pytest.mark.parametrize(
    ("scene", "kernels"), [("slow_launch", {"slow": 1}), ("exit_without_entry", {"first": 1, "slow": 1})]
)
def test_a_launch_that_outlasts_its_window_keeps_its_exit_and_its_kernel(play, scene, kernels):
    capture = play(scene)
    assert capture.whole_report().by_name("kernels") == kernels
    assert capture.rows("SELECT open FROM calls") == [(False,)] * len(kernels)


def test_a_long_wait_keeps_its_exit_and_nothing_else_on(play):
    assert play("long_wait").rows("SELECT name, open FROM calls") == [("cuStreamSynchronize", False)]


def test_a_window_that_opens_as_things_go_off_misses_nothing(play):
    report = play("resumed_while_going_off 1").whole_report()
    assert (report.by_name("kernels"), report.by_name("calls")) == ({"wanted": 200}, {"cuLaunchKernel": 200})
