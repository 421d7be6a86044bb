"""How a paused CUDA process switches its activity off, on the stand-in driver."""

import sys

import pytest

from support.paths import PROGRAMS


@pytest.fixture
def play(record, stand_in):
    def play(scene):
        command = [sys.executable, PROGRAMS / "cuda_pauses.py", *scene.split()]
        return record(command, "--capture-range", "cuda-profiler", env=stand_in)

    return play


def test_activity_is_on_only_in_windows(play):
    report = play("two_windows").whole_report()
    assert report.by_name("kernels") == {"first": 1, "second": 1}
    assert report.by_name("calls") == {"cuLaunchKernel": 2}


def test_a_launch_that_outlasts_its_window_keeps_its_exit_and_its_kernel(play):
    capture = play("slow_launch")
    assert capture.whole_report().by_name("kernels") == {"slow": 1}
    assert capture.rows("SELECT open FROM calls") == [(False,)]


def test_a_long_wait_keeps_its_exit_but_not_the_activity(play):
    assert play("long_wait").rows("SELECT name, open FROM calls") == [("cuStreamSynchronize", False)]


def test_a_window_that_opens_as_activity_goes_off_misses_nothing(play):
    report = play("resumed_while_going_off 1").whole_report()
    assert (report.by_name("kernels"), report.by_name("calls")) == ({"wanted": 120}, {"cuLaunchKernel": 120})
