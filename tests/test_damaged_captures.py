"""A damaged capture gives what survives and a warning; one from the future is refused."""

import json
import signal
from pathlib import Path

import pytest

from support.commands import kernscope
from support.programs import puppet


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def scramble(path):
    data = path.read_bytes()
    middle = len(data) // 2
    path.write_bytes(data[:middle] + bytes(byte ^ 0x5A for byte in data[middle:]))


def empty(path):
    path.write_bytes(b"")


@pytest.mark.parametrize("damage", [cut, scramble, empty, Path.unlink])
def test_a_damaged_table_costs_only_that_table(record, damage):
    recording = record(puppet("push step launch alpha 100 finish pop"))
    [calls] = recording.path.glob("*/calls*.parquet")
    damage(calls)
    report = recording.report()
    assert report.by_name("kernels") == {"alpha": 100}
    assert report.by_name("ranges") == {"step": 1}
    assert not report.complete
    assert report.warns_of("calls")


@pytest.mark.parametrize("damage", [cut, scramble, empty, Path.unlink])
def test_a_damaged_manifest_costs_no_events(record, damage):
    recording = record(puppet("launch alpha 100 finish"))
    [manifest] = recording.path.glob("*/manifest.json")
    damage(manifest)
    report = recording.report()
    assert report.by_name("kernels") == {"alpha": 100}
    assert not report.complete
    assert report.warnings


@pytest.mark.parametrize("damage", [cut, scramble])
def test_a_damaged_journal_gives_what_came_before_the_damage(start, damage):
    recording = start(puppet("push early pop sleep 1500 marks 5000 sleep 1500 gate ready"))
    recording.reach("ready")
    recording.signal_group(signal.SIGKILL)
    recording.finish(-signal.SIGKILL)
    intact = recording.report()
    damage(max(recording.path.glob("*/journal-*"), key=lambda path: path.stat().st_size))
    damaged = recording.report()
    assert damaged.by_name("ranges")["early"] == 1
    assert damaged.by_name("marks").items() < intact.by_name("marks").items()
    assert set(damaged.warnings) - set(intact.warnings)


def test_a_newer_format_is_refused_by_name(record):
    recording = record(puppet("mark here"))
    marker = recording.path / "capture.json"
    marker.write_text(json.dumps(json.loads(marker.read_text()) | {"version": 9042}))
    for command in (["report"], ["export", "--format", "perfetto", "-o", "trace.pftrace"]):
        assert "9042" in kernscope(*command, recording.path, status=1).stderr
    assert not Path("trace.pftrace").exists()


@pytest.mark.parametrize("name", ["absent", "folder", "notes.txt"])
def test_what_is_not_a_capture_is_refused(name):
    Path("folder").mkdir()
    Path("notes.txt").write_text("not a trace\n")
    result = kernscope("report", name, status=1)
    assert name in result.stderr
    assert result.stdout == ""
