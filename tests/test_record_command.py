"""`record` as a command: exit codes, streams, where it writes, and who can reach it."""

import os
import signal
import stat
from pathlib import Path

import pytest

from support.capture import Report
from support.commands import kernscope, run
from support.programs import puppet


@pytest.mark.parametrize(
    ("script", "status"), [("exit 0", 0), ("exit 42", 42), ("kill -HUP $$", 128 + signal.SIGHUP)]
)
def test_it_exits_as_the_program_did(script, status):
    kernscope("record", "--", "sh", "-c", script, status=status)


@pytest.mark.parametrize(
    ("name", "status"), [("./not-executable", 126), ("./absent", 127), ("not-on-the-path", 127)]
)
def test_a_program_that_cannot_start_gives_the_shells_code_and_no_capture(record, name, status):
    Path("not-executable").write_text("#!/bin/sh\n")
    recording = record([name], status=status)
    assert name in recording.stderr
    assert not recording.path.exists()


def test_its_own_failure_gives_125_and_the_program_never_starts(record):
    Path("file").touch()
    recording = record(["echo", "started"], output="file/run.kscope", status=125)
    assert recording.stdout == ""
    assert "file/run.kscope" in recording.stderr


def test_the_programs_streams_are_untouched():
    every_byte = bytes(range(256)) * 1000
    script = "cat; echo own words >&2"
    result = kernscope("record", "--", "sh", "-c", script, input=every_byte, stdin=None, errors=None)
    assert result.stdout == every_byte
    assert b"own words" in result.stderr.splitlines()


def test_arguments_pass_unchanged(record):
    arguments = ["--force", "two words", "", "--", os.fsdecode(b"\xff")]
    assert record(["printf", "[%s]", *arguments]).stdout == "[--force][two words][][--][\ufffd]"


def test_it_names_the_capture_after_the_program_and_says_what_to_type_next():
    result = kernscope("record", "--", *puppet("launch alpha 3 finish"))
    [capture] = Path().glob("puppet-*.kscope")
    assert Report(capture).assert_whole().by_name("kernels") == {"alpha": 3}
    assert result.stdout == ""
    assert "alpha" in result.stderr
    assert f"kernscope report {capture}" in result.stderr


def test_two_runs_in_one_second_get_their_own_captures():
    for _ in range(3):
        kernscope("record", "--", "true")
    assert len(list(Path().glob("true-*.kscope"))) == 3


def test_a_capture_is_overwritten_only_with_force(record):
    first = record(puppet("push first pop"))
    refused = record(puppet("say started"), status=125)
    assert refused.stdout == ""
    assert "--force" in refused.stderr
    assert first.whole_report().by_name("ranges") == {"first": 1}
    assert record(puppet("push second pop"), "--force").whole_report().by_name("ranges") == {"second": 1}


def test_force_spares_a_folder_that_is_not_a_capture(record):
    Path("papers").mkdir()
    Path("papers/thesis.tex").write_text("years of work")
    record(["true"], "--force", output="papers", status=125)
    assert Path("papers/thesis.tex").read_text() == "years of work"


def test_only_the_same_user_can_reach_the_recorder(record):
    script = 'dirname "$KERNSCOPE_SOCKET"; stat -c "%a %u" "$(dirname "$KERNSCOPE_SOCKET")"'
    folder, permissions = record(["sh", "-c", script], umask=0).stdout.splitlines()
    assert permissions == f"{stat.S_IRWXU:o} {os.getuid()}"
    assert not Path(folder).exists()


def test_the_environment_is_not_stored(start):
    recording = start(puppet("mark here sleep 1500 gate ready"), env={"API_TOKEN": "hunter2-hunter2"})
    recording.reach("ready")
    recording.recorder.kill()
    files = [path for path in recording.finish(-signal.SIGKILL).path.rglob("*") if path.is_file()]
    assert files
    assert not [path for path in files if b"hunter2" in path.read_bytes()]


def test_the_users_own_preload_is_kept(record):
    recording = record(["printenv", "LD_PRELOAD"], env={"LD_PRELOAD": "libm.so.6"})
    assert "libm.so.6" in recording.stdout


def test_no_preload_leaves_the_variable_unset(record):
    assert record(["sh", "-c", 'echo "${LD_PRELOAD-unset}"'], "--no-preload").stdout == "unset\n"


def test_a_sanitised_program_runs(record):
    source = '#include <stdio.h>\nint main(void) { puts("ran"); }\n'
    run("cc", "-fsanitize=address", "-xc", "-", "-o", "sanitised", input=source, stdin=None)
    # Leak checking needs ptrace, which containers often deny.
    assert record(["./sanitised"], env={"ASAN_OPTIONS": "detect_leaks=0"}).stdout == "ran\n"


def test_a_run_with_no_device_work_says_why(record):
    no_runtime = record(["true"], output="true.kscope").stderr
    no_launch = record(puppet("queue")).stderr
    for words in (no_runtime, no_launch):
        assert "no device work" in words.lower()
        assert "OpenCL" in words
    assert no_runtime.splitlines()[:-1] != no_launch.splitlines()[:-1]


def test_a_loader_that_never_started_the_layer_is_named(record):
    recording = record(["env", "-u", "OPENCL_LAYERS", *puppet("launch alpha 1 finish")])
    assert recording.report().kernels == []
    assert "libOpenCL" in recording.stderr
