"""A capture outlives kills, crashes and hangs, and can be read while it is written."""

import os
import signal

import pytest

from support.commands import kernscope
from support.programs import puppet

# Nobody waits for beta, so only the tracer's own polling can collect it. Then the promised second passes.
WORK = "push done launch alpha 500 finish pop push cut-short launch beta 40 settle sleep 1500"


def assert_work_survived(recording):
    report = recording.report()
    assert report.by_name("kernels") == {"alpha": 500, "beta": 40}
    assert report.by_name("calls")["clEnqueueNDRangeKernel"] == 540
    assert report.by_name("ranges") == {"done": 1, "cut-short": 1}
    assert report.unfinished == []
    assert not report.complete
    return report


def kill_program(recording, pid):
    os.kill(pid, signal.SIGKILL)
    recording.finish(128 + signal.SIGKILL)


def kill_program_and_recorder(recording, _pid):
    recording.signal_group(signal.SIGKILL)
    recording.finish(-signal.SIGKILL)


@pytest.mark.parametrize("kill", [kill_program, kill_program_and_recorder])
def test_finished_work_survives_a_kill(start, kill):
    recording = start(puppet(f"{WORK} gate doomed"))
    kill(recording, recording.reach("doomed"))
    assert assert_work_survived(recording).warns_of("killed")


@pytest.mark.parametrize(("how", "number"), [("crash", signal.SIGSEGV), ("abort", signal.SIGABRT)])
def test_finished_work_survives_a_crash(record, how, number):
    recording = record(puppet(f"{WORK} {how}"), status=128 + number)
    assert assert_work_survived(recording).warns_of(f"signal {number:d}")


def test_a_killed_child_makes_the_capture_incomplete(start):
    recording = start(puppet("fork { push child pop gate child } gate parent"))
    child = recording.reach("child")
    os.kill(child, signal.SIGKILL)
    recording.open("parent")
    report = recording.finish().report()
    assert report.by_name("ranges") == {"child": 1}
    assert not report.complete
    assert report.warns_of(str(child))


@pytest.mark.parametrize("kill", [kill_program, kill_program_and_recorder])
def test_the_kernel_that_hangs_is_named(start, kill):
    script = "launch alpha 20 launch spin 1 settle launch beta 2 thread { sleep 1500 gate hung } finish"
    recording = start(puppet(script))
    pid = recording.reach("hung")
    kill(recording, pid)
    report = recording.report()
    assert report.by_name("kernels") == {"alpha": 20}
    assert [(launch["name"], launch["pid"]) for launch in report.unfinished] == [
        ("spin", pid),
        *[("beta", pid)] * 2,
    ]
    assert "spin" in kernscope("report", recording.path).stdout


def test_a_hung_queue_does_not_hide_the_work_of_another(start):
    recording = start(puppet("launch spin 1 settle queue launch alpha 30 settle sleep 1500 gate hung"))
    kill_program(recording, recording.reach("hung"))
    report = recording.report()
    assert report.by_name("kernels") == {"alpha": 30}
    assert [launch["name"] for launch in report.unfinished] == ["spin"]


def test_a_running_capture_can_be_read_without_harming_it(start):
    recording = start(puppet(f"{WORK} gate running pop launch delta 9 finish"))
    recording.reach("running")
    assert assert_work_survived(recording).warns_of("running")
    recording.open("running")
    assert recording.finish().whole_report().by_name("kernels") == {"alpha": 500, "beta": 40, "delta": 9}


def test_a_reader_never_sees_an_event_vanish_or_double(start):
    total = 600_000
    recording = start(puppet("queue gate ready " + "launch alpha 1000 finish " * (total // 1000)))
    recording.reach("ready")
    recording.open("ready")
    counts = []
    while recording.recorder.poll() is None:
        counts.append(recording.report().by_name("kernels").get("alpha", 0))
    counts.append(recording.finish().whole_report().by_name("kernels")["alpha"])
    assert counts == sorted(counts)
    assert counts[-1] == total
