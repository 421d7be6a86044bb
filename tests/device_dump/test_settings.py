"""What is dumped and where it goes: the configuration file, Ascend's variables, and `record --dump`."""

import json
import os
import re
from pathlib import Path

import pytest

from device_dump.running import Dump, command, launch
from support.commands import kernscope

ALL = {"printf", "tensor", "assert", "timestamp"}


def configure(kinds="all", path="by-file", **top_level):
    Path("dump.json").write_text(
        json.dumps({"dump": {"dump_kernel_data": kinds, "dump_path": path}, **top_level})
    )
    return "dump.json"


def files():
    """The dumps here, with each run's time as T."""
    return sorted(re.sub(r"\d{14}", "T", str(file.parent)) for file in Path().rglob("asc_kernel_data_*.bin"))


@pytest.mark.parametrize("kinds", [*sorted(ALL), "printf,tensor"])
def test_only_the_chosen_kinds_are_saved(kinds):
    process = launch("every_kind", config=configure(kinds))
    assert Dump("dump.json").kinds() == set(kinds.split(","))
    assert "[ASSERT]" in process.stderr


@pytest.mark.parametrize(
    ("env", "place"),
    [
        ({}, "by-file/T"),
        ({"ASCEND_WORK_PATH": "work"}, "work/printf/T"),
        ({"ASCEND_WORK_PATH": "work", "ASCEND_DUMP_PATH": "a/b"}, "a/b/printf/T"),
        ({"ASCEND_WORK_PATH": "work", "ASCEND_DUMP_PATH": "dump.json/below"}, "work/printf/T"),
        ({"ASCEND_DUMP_PATH": ""}, "by-file/T"),
    ],
)
def test_writer_and_reader_follow_one_priority(env, place):
    launch("every_kind", config=configure("printf"), env=env)
    assert files() == [place]
    assert Dump("dump.json", env=os.environ | env).texts("printf") == ["round 0\n"]


def test_with_no_setting_nothing_is_written_but_an_assert_is_still_said():
    assert "[ASSERT]" in launch("every_kind").stderr
    assert list(Path().iterdir()) == []


def test_runs_in_quick_succession_stay_apart_and_the_last_is_the_newest(tmp_path):
    for rounds in (1, 2, 3):
        launch("every_kind", rounds=rounds, config=configure(path=str(tmp_path / "absolute")))
    assert files() == ["absolute/T"] * 3
    assert len(Dump("dump.json").of("printf")) == 3


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_people_save_it_reads_the_same(encoding):
    text = '{"Dump": {\r\n\t"DUMP_KERNEL_DATA": " Printf , TENSOR ",\r\n\t"Dump_Path": "my dümps"}}\r\n'
    Path("settings.txt").write_bytes(text.encode(encoding))
    launch("every_kind", config="settings.txt")
    assert Dump("my dümps").kinds() == {"printf", "tensor"}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (None, ["does not exist", "create it"]),
        ("", ["mend its JSON", "line 1"]),
        ('{"dump": {\n"dump_path": "x",}}', ["mend its JSON", "line 2 column"]),
        ('{"dump": {"dump_kernel_data": "print"}}', ["dump.dump_kernel_data", '"print"', "choose from"]),
        ('{"dump": {"dump_kernel_data": "all"}}', ["dump.dump_path", "add one"]),
        ('{"dump": {"dump_path": "bad.json/x"}}', ["dump_path", "name a folder"]),
        ('{"simt_printf_fifo_size": "2M"}', ["simt_printf_fifo_size", "number of bytes from 1024"]),
    ],
)
def test_a_bad_file_gets_its_name_the_place_and_the_cure(text, words):
    if text is not None:
        Path("bad.json").write_text(text)
    said = launch("every_kind", config="bad.json", status=1).stderr
    assert [word for word in ["bad.json", *words] if word not in said] == [], said


def test_the_files_buffer_size_wins_over_the_programs():
    config = configure(simt_printf_fifo_size=1 << 20)
    launch("count", groups=(8, 8), group_size=64, config=config, buffer_bytes=1024)
    assert len(Dump(config).of("printf")) == 4096


def test_a_capture_ties_each_record_to_its_launch(record):
    program = command("every_kind", rounds=3, config=configure("timestamp"))
    recording = record(program, "--dump", "Printf, tensor", env={"ASCEND_DUMP_PATH": "elsewhere"})
    assert recording.whole_report().by_name("kernels") == {"every_kind": 3, "bystander": 3}
    assert [place.split("/")[:2] for place in files()] == [["run.kscope", "dumps"]]
    assert "kernscope dump show run.kscope" in recording.stderr

    dump = Dump("run.kscope")
    assert (dump.kinds(), dump.warnings) == ({"printf", "tensor"}, [])
    launches = recording.rows("SELECT correlation FROM kernels WHERE name = 'every_kind' ORDER BY start_ns")
    assert [(r["text"], r["launch"]) for r in dump.of("printf")] == [
        (f"round {n}\n", {"number": n + 1, "kernel": "every_kind", "correlation": correlation})
        for n, (correlation,) in enumerate(launches)
    ]
    heading = f"launch 2 of every_kind, correlation {launches[1][0]}\n"
    assert heading in kernscope("dump", "show", "run.kscope").stdout


def test_two_captures_can_be_compared(record):
    for name in ("a", "b"):
        record(command("tensors"), "--dump", "tensor", output=name)
    record(command("absurd_tensors"), "--dump", "tensor", output="other")
    kernscope("dump", "compare", "a", "b")
    kernscope("dump", "compare", "a", "other", status=1)


def test_force_replaces_the_dumps_and_nothing_of_the_users(record):
    record(command("every_kind", rounds=3), "--dump", "all")
    record(command("formats"), "--dump", "all", status=125)
    record(command("every_kind"), "--dump", "all", "--force").whole_report()
    assert Dump("run.kscope").texts("printf") == ["round 0\n"]

    record(command("every_kind"), "--force").whole_report()
    assert "record --dump" in kernscope("dump", "show", "run.kscope", status=1).stderr

    record(command("every_kind"), "--dump", "all", "--force")
    note = next(Path("run.kscope/dumps").glob("*/*")) / "note.txt"
    note.write_text("mine")
    record(["true"], "--force")
    assert (files(), note.read_text()) == ([], "mine")


def test_a_paused_recording_gets_dumps_with_no_kernel_named(record):
    record(command("every_kind"), "--dump", "printf", "--start-paused")
    [message] = Dump("run.kscope").records
    assert message["launch"] == {"number": 1, "kernel": None, "correlation": None}


def test_record_explains_a_wrong_kind_and_a_program_with_no_dump(record):
    assert "choose from" in kernscope("record", "--dump", "tensors", "--", "true", status=2).stderr
    assert "opened no dump" in record(["true"], "--dump", "all").stderr
