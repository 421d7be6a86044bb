"""`record --every TIME --for TIME`"""

import os
import signal
import time
from pathlib import Path

import pytest

from support.commands import kernscope
from support.programs import puppet

SCHEDULE = ("--every", "600ms", "--for", "200ms")


def test_ranks_that_start_apart_record_the_same_moments(start):
    ranks = []
    for rank in range(2):
        job = {"SLURM_JOB_ID": "7", "SLURM_PROCID": str(rank)}
        ranks.append(start(puppet("mark tick sleep 20 " * 135), *SCHEDULE, env=job))
        time.sleep(0.25)
    for rank in ranks:
        rank.finish()
    report = ranks[0].whole_report()
    starts = [[window["start_ns"] for window in process["windows"]] for process in report.processes]
    assert (
        len({start // 600_000_000 for start in starts[0]} & {start // 600_000_000 for start in starts[1]})
        >= 2
    )
    # A loaded machine delays some switches, but none comes early.
    assert all(min(start % 600_000_000 for start in own) < 100_000_000 for own in starts)
    assert 0 < report.by_name("marks")["tick"] < 160


def test_a_stopped_process_holds_up_no_other_s_windows(start):
    script = (
        "fork { launch alpha 1 finish gate child } gate parent "
        + "mark tick sleep 20 " * 100
        + "gate done reap"
    )
    recording = start(puppet(script), "--every", "100ms", "--for", "50ms")
    child, parent = recording.reach("child"), recording.reach("parent")
    os.kill(child, signal.SIGSTOP)
    stopped_ns = time.time_ns()
    recording.open("parent")
    recording.reach("done")
    os.kill(child, signal.SIGCONT)
    resumed_ns = time.time_ns()
    for gate in ("child", "done"):
        recording.open(gate)
    recording.finish()
    [windows] = [each["windows"] for each in recording.whole_report().processes if each["pid"] == parent]
    assert sum(stopped_ns < window["start_ns"] < resumed_ns for window in windows) >= 5


def test_a_run_that_ends_before_its_first_window_says_so(record):
    assert "shorten --every" in record(puppet("mark early"), "--every", "1h", "--for", "1s").stderr


@pytest.mark.parametrize(
    ("options", "cure"),
    [
        ("--every 1m", "--for 5s"),
        ("--for 1s", "--every 10m"),
        ("--every 1s --for 1s", "shorten it"),
        ("--every 1m --for 1s --capture-range cuda-profiler", "drop one"),
    ],
)
def test_a_bad_schedule_is_refused(options, cure):
    assert cure in kernscope("record", "-o", "run", *options.split(), "--", "true", status=125).stderr
    assert not Path("run").exists()
