"""Recording a window of the run: `--start-paused`, `kernscope start` and `kernscope stop`."""

import time

import pytest

from support.commands import kernscope
from support.programs import puppet

THREE_PHASES = "launch alpha 5 finish gate one launch beta 7 finish gate two launch delta 3 finish"


def switch_at(gate, recording, command, *options):
    recording.reach(gate)
    kernscope(command, recording.path, *options)
    recording.open(gate)


def test_only_the_window_is_recorded(start):
    recording = start(puppet(f"push skipped pop {THREE_PHASES} push skipped pop"), "--start-paused")
    switch_at("one", recording, "start")
    switch_at("two", recording, "stop")
    report = recording.finish().whole_report()
    assert report.by_name("kernels") == {"beta": 7}
    assert report.by_name("calls")["clEnqueueNDRangeKernel"] == 7
    assert report.ranges == []


def test_paused_time_is_not_idle_time(start):
    recording = start(puppet(THREE_PHASES))
    switch_at("one", recording, "stop")
    time.sleep(1)
    switch_at("two", recording, "start")
    report = recording.finish().whole_report()
    assert report.by_name("kernels") == {"alpha": 5, "delta": 3}
    first_to_last = recording.value("SELECT max(end_ns) - min(start_ns) FROM kernels")
    [device] = report.devices
    assert device["busy_ns"] <= device["span_ns"] <= first_to_last - 990_000_000


@pytest.mark.parametrize(
    ("options", "command", "kernels"),
    [(["--start-paused"], "start", {"beta": 7}), ([], "stop", {"alpha": 5, "delta": 3})],
)
def test_a_timed_switch_is_undone_by_itself(start, options, command, kernels):
    # Beta is compiled beforehand, so that only its launches need to fit in the window.
    kernscope("record", "-o", "warm-up.kscope", "--", *puppet("launch beta 1 finish"))
    recording = start(puppet(THREE_PHASES), *options)
    switch_at("one", recording, command, "--for", "2s")
    recording.reach("two")
    time.sleep(3.5)
    recording.open("two")
    assert recording.finish().whole_report().by_name("kernels") == kernels


def test_a_process_born_later_finds_the_present_state(start):
    later = "gate one fork { push inside pop } reap gate two fork { push outside pop } reap"
    recording = start(puppet(later), "--start-paused")
    switch_at("one", recording, "start")
    switch_at("two", recording, "stop")
    assert recording.finish().whole_report().by_name("ranges") == {"inside": 1}


def test_work_launched_in_the_window_is_kept_though_it_ends_after(start):
    recording = start(puppet("launch spin 1 settle gate running release finish"))
    switch_at("running", recording, "stop")
    assert recording.finish().whole_report().by_name("kernels") == {"spin": 1}


def test_a_range_that_crosses_a_windows_edge_does_not_unbalance_the_others(start):
    script = "push before gate one push inside launch alpha 3 finish pop pop push last gate two pop"
    recording = start(puppet(script), "--start-paused")
    switch_at("one", recording, "start")
    switch_at("two", recording, "stop")
    report = recording.finish().whole_report()
    assert report.by_name("ranges", "device_ns")["inside"] == report.by_name("kernels", "sum_ns")["alpha"]
    assert report.by_name("ranges", "device_ns")["last"] == 0
    assert report.counter("unmatched_range_end") == 0


def test_a_run_that_was_never_started_says_so(record):
    recording = record(puppet("launch alpha 5 finish"), "--start-paused")
    assert recording.report().kernels == []
    assert "paused" in recording.stderr


@pytest.mark.parametrize("command", ["start", "stop"])
def test_switching_needs_a_running_recording(record, command):
    recording = record(puppet("mark here"))
    assert "run.kscope" in kernscope(command, recording.path, status=1).stderr
    assert "absent.kscope" in kernscope(command, "absent.kscope", status=1).stderr
