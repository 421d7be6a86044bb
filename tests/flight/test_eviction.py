"""`record --keep-last`: what is held, and the totals of what is not."""

import json
import random
import signal
import time
from pathlib import Path

import pytest

from flight.flying import finish_once
from support.capture import Capture, Report
from support.commands import kernscope, run, wait_until
from support.paths import KERNSCOPE, PROGRAMS
from support.programs import program, puppet

BATCH = 100


def storm(seconds):
    source = Path(__file__).parents[2] / "benches/programs/endless_storm"
    return [program(source, f"-I{PROGRAMS}"), str(seconds)]


def whole(report, section, field="count"):
    return {row["name"]: row[field] for row in report.whole_run[section]}


def has_evicted(recording):
    return any(recording.path.glob("*/evicted.json"))


def assert_exact(report):
    """The storm numbers its ranges, so the last one held says how many there must be."""
    steps = 1 + max(int(name.split()[1]) for name in report.by_name("ranges"))
    assert sum(whole(report, "ranges").values()) == steps
    assert BATCH * (steps - 1) <= whole(report, "calls")["clEnqueueNDRangeKernel"] <= BATCH * steps
    assert (report.lost_records, report.whole_run["lost_records"]) == (0, 0), report.warnings


def test_totals_are_exact_and_the_window_is_neither_idle_nor_lossy(start):
    step = "push step launch alpha 20 upload 1000 finish pop mark tick sleep 35 "
    recording = start(puppet(f"push run launch beta 3 finish {step * 50} pop gate end"), "--keep-last", "1s")
    finish_once(recording, lambda report: 0 < report.total("kernels") < 900 and report.total("marks") < 45)
    report = recording.whole_report()
    assert whole(report, "kernels") == {"alpha": 1000, "beta": 3}
    assert whole(report, "copies", "bytes") == {"HtoD": 50_000}
    assert (whole(report, "ranges"), whole(report, "marks")) == ({"run": 1, "step": 50}, {"tick": 50})
    device_ns = sum(sum(whole(report, section, "sum_ns").values()) for section in ("kernels", "copies"))
    assert whole(report, "ranges", "device_ns")["run"] == device_ns
    assert whole(report, "ranges", "sum_ns")["run"] >= 1_750_000_000
    assert report.whole_run["kernels"][0].keys() == report.kernels[0].keys()

    held = report.by_name("kernels")
    assert list(held) == ["alpha"]
    assert held["alpha"] < 1000
    assert recording.value("SELECT count(*) FROM kernels") == held["alpha"]
    first_to_last = recording.value("SELECT max(end_ns) FROM kernels") - report.start_ns
    assert report.devices[0]["idle_ns"] < first_to_last < whole(report, "ranges", "sum_ns")["run"]
    assert "WHOLE RUN" in recording.stderr
    assert "beta" in kernscope("report", recording.path, "--show", "whole-run").stdout

    assert Report(recording.path, "--from", "100ms").whole_run is None
    part = kernscope("report", recording.path, "--range", "step").stdout
    assert "A flight recording: all is of the time since" in part
    assert "paused" not in part
    kernscope("export", recording.path, "--format", "parquet", "-o", "copy.kscope")
    assert Report("copy.kscope").whole_run == report.whole_run


def test_an_ordinary_capture_is_as_it_was(record):
    recording = record(puppet("mark here"))
    assert recording.whole_report().whole_run is None
    assert {json.loads(file.read_text())["version"] for file in recording.path.rglob("*.json")} == {1}


def test_readers_and_a_kill_find_exact_totals_at_any_moment(start):
    pauses = random.Random(1)
    for attempt in range(2):
        recording = start(storm(100), "--keep-last", "256KiB", output=f"run-{attempt}.kscope")
        wait_until(lambda recording=recording: has_evicted(recording), "the first eviction")
        for _ in range(2):
            assert_exact(recording.report())
        # With too few descriptors to hold the files open, it copies them.
        few = run("sh", "-c", 'ulimit -n 12; exec "$@"', "sh", KERNSCOPE, "report", recording.path, "--json")
        assert json.loads(few.stdout)["whole_run"]["lost_records"] == 0
        time.sleep(pauses.random() / 5)
        recording.signal_group(signal.SIGKILL)
        assert_exact(recording.finish(-signal.SIGKILL).report())


def test_a_size_is_kept_to_and_names_that_never_repeat_are_folded(start):
    recording = start(puppet("marks 4000 sleep 100 " * 10 + "mark end gate done"), "--keep-last", "256KiB")
    recording.reach("done")

    def is_small():
        try:
            sizes = [file.stat().st_size for file in recording.path.glob("*/[a-z]*-*")]
            return has_evicted(recording) and sum(sizes) <= 256 << 10
        except FileNotFoundError:
            return False

    wait_until(is_small, "the folder to shrink")
    recording.open("done")
    report = recording.finish().whole_report()
    marks = whole(report, "marks")
    assert (sum(marks.values()), marks["end"], marks["(other names)"]) == (40_001, 1, 40_000 - 4096)
    assert report.whole_run["folded"] == ["marks"]


def test_short_processes_leave_only_their_totals(start):
    recording = start(
        puppet("fork { push child pop } reap sleep 5 " * 30 + "gate end"), "--keep-last", "256KiB"
    )
    wait_until(lambda: any(recording.path.glob("*-0/manifest.json")), "a process to be evicted")
    counts = [whole(recording.report(), "ranges")["child"] for _ in range(3)]
    assert counts == sorted(counts)
    report = finish_once(recording, lambda report: len(report.processes) < 20).whole_report()
    assert whole(report, "ranges") == {"child": 30}
    assert report.whole_run["evicted_processes"] + len(report.processes) == 31
    assert len(report.processes) == len(list(recording.path.glob("*/manifest.json"))) < 20


def test_a_schedule_s_pauses_do_not_empty_the_window(start):
    options = ["--keep-last", "1s", "--every", "400ms", "--for", "150ms", "--hang-after", "1s"]
    recording = start(puppet("mark tick sleep 10 " * 250 + "gate end"), *options)
    report = finish_once(recording, lambda report: report.whole_run["evicted_until_ns"]).whole_report()
    [process] = report.processes
    assert len(process["windows"]) >= 2
    assert process["windows"][0]["start_ns"] >= report.whole_run["evicted_until_ns"]
    assert 0 < report.total("marks") < whole(report, "marks")["tick"] < 250


def test_force_replaces_all_of_a_flight_recording_but_its_kept_windows(record):
    script = "marks 3000 sleep 100 " * 3 + "exit 1"
    first = record(puppet(script), "--keep-last", "256KiB", status=1)
    [window] = first.path.glob("kept/*")
    before = Report(window).whole_run
    record(puppet("mark new"), "--force")
    assert Report(first.path / "kept-earlier" / window.name).whole_run == before
    assert len(list(first.path.iterdir())) == 4
    assert Capture(first.path).whole_report().by_name("marks") == {"new": 1}


@pytest.mark.parametrize(
    ("options", "status", "cure"),
    [
        ("--keep-last 60", 2, "such as 60s"),
        ("--keep-last 500M", 2, "such as 500MiB"),
        ("--keep-last 1KiB", 2, "at least 256KiB"),
        ("--keep-last 9s --slow-step 0.5", 2, "above 1"),
        ("--hang-after 5s", 125, "add --keep-last"),
        ("--keep-last 9s --dump all", 125, "drop it"),
    ],
)
def test_bad_options_are_refused(options, status, cure):
    assert cure in kernscope("record", "-o", "run", *options.split(), "--", "true", status=status).stderr
    assert not Path("run").exists()
