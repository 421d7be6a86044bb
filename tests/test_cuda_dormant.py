"""How a paused CUDA process switches its activity off, on the stand-in driver."""

import sys

import pytest

from support.paths import PROGRAMS

pytestmark = pytest.mark.parametrize("stand_in", [13], indirect=True)


@pytest.fixture
def play(record, stand_in):
    def play(scene, **variables):
        command = [sys.executable, PROGRAMS / "cuda_pauses.py", *scene.split()]
        return record(command, "--capture-range", "cuda-profiler", env=stand_in | variables)

    return play


def test_activity_is_on_only_in_windows(play):
    report = play("two_windows").whole_report()
    assert report.by_name("kernels") == {"first": 1, "second": 1}
    assert report.by_name("calls") == {"cuLaunchKernel": 2}


@pytest.mark.parametrize("version", ["26", "130000"])
def test_a_cupti_that_may_deadlock_keeps_its_activity_on(play, version):
    report = play("stays_on", STAND_IN_CUPTI_VERSION=version).whole_report()
    assert report.by_name("kernels") == {"first": 1, "second": 1}


def test_activity_is_not_switched_while_a_context_is_made(play):
    report = play("a_context_is_made_meanwhile").whole_report()
    assert (report.by_name("kernels"), report.by_name("calls")) == ({"wanted": 2}, {"cuLaunchKernel": 2})


def test_a_launch_that_outlasts_its_window_keeps_its_exit_and_its_kernel(play):
    capture = play("slow_launch")
    assert capture.whole_report().by_name("kernels") == {"slow": 1}
    assert capture.rows("SELECT open FROM calls") == [(False,)]


def test_a_long_wait_keeps_its_exit_but_not_the_activity(play):
    assert play("long_wait").rows("SELECT name, open FROM calls") == [("cuStreamSynchronize", False)]


def test_a_window_that_opens_as_activity_goes_off_misses_nothing(play):
    report = play("resumed_while_going_off 1").whole_report()
    assert (report.by_name("kernels"), report.by_name("calls")) == ({"wanted": 120}, {"cuLaunchKernel": 120})
