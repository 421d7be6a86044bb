"""The windows that a flight recorder keeps: on request, and on a crash, a hang or a slow step."""

import shutil
import signal
import tempfile
import time
from pathlib import Path

import duckdb

from flight.flying import finish_once
from support.capture import Capture
from support.commands import kernscope, wait_until
from support.programs import puppet

FLIGHT = ("--keep-last", "1s")


def kept(recording, reason="*"):
    return [Capture(path) for path in sorted(recording.path.glob(f"kept/[0-9]*-{reason}-*"))]


def why(window):
    [reason] = window.report().whole_run["kept"]
    return reason["text"]


def test_a_requested_window_outlives_its_rows_and_opens_everywhere(start):
    child = "fork { mark child gate child }"
    script = f"{child} push run launch alpha 7 finish gate one " + "launch beta 1 finish sleep 50 " * 32
    recording = start(puppet(script + "pop reap gate end"), *FLIGHT, "--max-kept", "1")
    recording.reach("child"), recording.reach("one")
    window = Capture(Path(kernscope("keep", recording.path).stdout.strip()))
    assert "move or delete one" in kernscope("keep", recording.path, status=1).stderr
    recording.open("child"), recording.open("one")
    report = finish_once(recording, lambda report: "alpha" not in report.by_name("kernels")).whole_report()
    assert report.warns_of(str(window.path))
    assert window.path.name in recording.stderr

    window.path = Path(shutil.move(window.path, "moved.kscope"))
    shutil.rmtree(recording.path)
    report = window.whole_report()
    assert (report.by_name("kernels"), report.by_name("marks")) == ({"alpha": 7}, {"child": 1})
    assert [process["ending"]["how"] for process in report.processes] == ["kept", "kept"]
    assert window.value("SELECT count(*) FROM kernels") == 7
    assert window.rows("SELECT name, open FROM ranges WHERE kind = 'thread'") == [("run", True)]
    assert "because `kernscope keep` asked" in " ".join(kernscope("report", window.path).stdout.split())
    assert "alpha" in kernscope("query", window.path, "--sql", "SELECT name FROM kernels").stdout
    kernscope("export", window.path, "-o", "window.pftrace")
    kernscope("view", window.path, "--html", "window.html")
    kernscope("diff", window.path, window.path)


def test_each_rank_keeps_its_own_and_an_ordinary_recording_says_why_not(start):
    job = [{"SLURM_JOB_ID": "7", "SLURM_PROCID": str(rank)} for rank in range(2)]
    ranks = [start(puppet(f"mark here gate r{n}"), *FLIGHT, env=job[n]) for n in range(2)]
    plain = start(puppet("gate plain"), output="plain.kscope")
    ranks[0].reach("r0"), ranks[1].reach("r1"), plain.reach("plain")
    assert "no --keep-last" in kernscope("keep", plain.path, status=1).stderr
    paths = kernscope("keep", ranks[0].path).stdout.splitlines()
    assert [Capture(Path(path)).whole_report().processes[0]["rank"] for path in paths] == [0, 1]
    assert len({Path(path).name.split("-")[0] for path in paths}) == 1


def test_one_rank_s_crash_keeps_every_rank_s_window_and_a_requeued_job_spares_them(start):
    def run_job(*scripts):
        job = [{"SLURM_JOB_ID": "7", "SLURM_PROCID": str(rank)} for rank in range(len(scripts))]
        return [start(puppet(it), *FLIGHT, "--force", env=job[n]) for n, it in enumerate(scripts)]

    ranks = run_job("mark a gate r0 exit 3", "mark b gate r1", "mark c gate r2")
    for number, rank in enumerate(ranks):
        rank.reach(f"r{number}")
    ranks[0].open("r0"), ranks[0].finish(3)
    # One ends at once, as a launcher would have it, and one runs on.
    ranks[1].open("r1"), ranks[1].finish()
    wait_until(lambda: len(kept(ranks[0], "crash")) == 3, "the last rank's window")
    ranks[2].open("r2"), ranks[2].finish()
    windows = kept(ranks[0])
    assert len({window.path.name.split("-")[0] for window in windows}) == 1
    assert [list(window.report().by_name("marks")) for window in windows] == [["a"], ["b"], ["c"]]
    assert "the program of rank 0 exited with status 3" in why(windows[2])

    for rank in run_job("mark again", "mark again", "mark again"):
        rank.finish()
    assert kept(ranks[0]) == []
    assert ranks[0].whole_report().by_name("marks") == {"again": 3}
    assert len(list(ranks[0].path.glob("kept-earlier/*"))) == 3


def test_a_window_is_copied_where_it_cannot_be_linked(start):
    recording = start(puppet("mark early sleep 500 mark late gate end"), "--keep-last", "2s")
    recording.reach("end")
    wait_until(lambda: any(recording.path.glob("*/ranges*.parquet")), "a compacted segment")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as elsewhere:
        (recording.path / "kept").symlink_to(elsewhere)
        window = Capture(Path(kernscope("keep", recording.path).stdout.strip()))
        assert window.whole_report().by_name("marks") == {"early": 1, "late": 1}


def test_a_worker_s_crash_is_kept_though_the_job_goes_on(start):
    script = '"$@"; exec "$1" ' + "mark later sleep 50 " * 35 + "gate end"
    recording = start(["sh", "-c", script, "sh", *puppet("launch alpha 3 finish sleep 500 crash")], *FLIGHT)
    [window] = kept(finish_once(recording, lambda report: report.whole_run["evicted_processes"]))
    assert "crash" in window.path.name
    assert "was killed or crashed" in why(window)
    assert window.report().by_name("kernels") == {"alpha": 3}
    report = recording.whole_report()
    assert (report.kernels, report.whole_run["complete"]) == ([], False)


def test_the_program_s_own_crash_is_kept_once_and_not_seen_twice(record):
    recording = record(puppet("launch alpha 3 finish sleep 500 crash"), *FLIGHT, status=128 + signal.SIGSEGV)
    [window] = kept(recording)
    assert "signal 11" in why(window)
    for capture in recording, window:
        assert duckdb.sql(f"SELECT count(*) FROM '{capture.path}/*/kernels*.parquet'").fetchall() == [(3,)]


def test_a_stuck_launch_and_a_loop_that_stops_are_hangs_but_idleness_and_pauses_are_not(start):
    warm = "launch alpha 5 finish"
    scripts = {
        "stuck": f"{warm} launch spin 1 flush " + "mark waiting sleep 20 " * 200 + "gate stuck",
        "host": f"{warm} mark ProfilerStep#0 {warm} mark ProfilerStep#1 gate host",
        "idle": f"{warm} gate idle",
        "paused": f"{warm} gate pausing mark ProfilerStep#0 launch spin 1 flush gate paused",
    }
    kernscope("record", "-o", "warm-up", "--", *puppet(f"{warm} release launch spin 1 finish"))
    options = (*FLIGHT, "--hang-after", "2s")
    runs = {name: start(puppet(script), *options, output=name) for name, script in scripts.items()}
    runs["paused"].reach("pausing")
    kernscope("stop", "paused")
    runs["paused"].open("pausing")
    runs["paused"].reach("paused"), runs["idle"].reach("idle")
    quiet_until = time.monotonic() + 3.5

    [stuck], [host] = (wait_until(lambda n=name: kept(runs[n], "hang"), name) for name in ("stuck", "host"))
    assert "finished no device work for 2s, with spin unfinished" in why(stuck)
    report = stuck.report()
    assert report.by_name("kernels") == {"alpha": 5}
    assert [(launch["name"], launch["state"]) for launch in report.unfinished] == [("spin", "stuck")]
    assert "waiting on the host" in why(host)
    time.sleep(max(0, quiet_until - time.monotonic()))
    assert [len(kept(run)) for run in runs.values()] == [1, 1, 0, 0]


def test_slow_steps_are_kept_up_to_a_number_and_warm_up_is_not(start):
    lengths = [600] + ([10] * 12 + [600] + [10] * 8 + [0]) * 3
    steps = [f"push 'it {n}' sleep {ms} pop" if ms else f"gate after-{n}" for n, ms in enumerate(lengths)]
    options = ("--keep-last", "2s", "--step", "^it", "--slow-step", "25", "--max-kept", "2")
    recording = start(puppet(" ".join(steps)), *options)
    for slow in 13, 35, 57:
        recording.reach(f"after-{slow + 9}")

        def is_newest(slow=slow):
            markers = sorted(recording.path.glob("kept/[0-9]*/capture.json"))
            return markers and f"it {slow} took" in markers[-1].read_text()

        wait_until(is_newest, f"step {slow} to be kept")
        recording.open(f"after-{slow + 9}")
    first, newest = kept(recording.finish(), "slow_step")
    assert "it 13 took" in why(first)
    assert "it 57 took" in why(newest)
    assert first.whole_report().by_name("ranges", "sum_ns")["it 13"] >= 600_000_000
