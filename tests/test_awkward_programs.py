"""Things that real programs and job scripts do, which a tracer does not expect."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from support.commands import TIMEOUT, kernscope, run
from support.paths import KERNSCOPE
from support.programs import program, puppet


def test_a_program_may_close_the_opencl_loader_and_open_it_again(record):
    assert record([program("reopens_loader")]).whole_report().by_name("copies") == {"memset": 1}


@pytest.mark.parametrize(
    ("how", "said"),
    [("execl", "1 2 3 4 5\n"), ("execlp", "1 2 3 4 5\n"), ("execle", "1 2 3 4 5 6\n"), ("quick_exit", "")],
)
def test_a_child_that_skips_exit_handlers_keeps_its_last_work(record, how, said):
    recording = record(["sh", "-c", '"$0" "$1"; true', program("endings"), how])
    assert recording.stdout == said
    assert recording.whole_report().by_name("kernels") == {"last": 1}


def test_a_job_that_clears_its_temporary_folder_is_told_what_that_cost(record):
    script = 'rm -r "$TMPDIR"/*; until [ -S "$KERNSCOPE_SOCKET" ]; do sleep 0.1; done; exec "$@"'
    report = record(["sh", "-c", script, "sh", *puppet("launch alpha 2 finish")]).report()
    assert (report.complete, report.by_name("kernels")) == (False, {"alpha": 2})
    assert report.warns_of("socket was removed", "TMPDIR")


def test_a_range_stopped_while_the_ring_is_full_does_not_hold_later_work(start):
    recording = start(puppet("start warm gate a marks 400000 stop 1 gate b launch alpha 3 finish"))
    recording.reach("a")
    recording.recorder.send_signal(signal.SIGSTOP)
    recording.open("a")
    recording.reach("b")
    recording.recorder.send_signal(signal.SIGCONT)
    # It returns once the recorder has been through the ring.
    kernscope("start", recording.path)
    recording.open("b")
    recording.finish()
    assert recording.report().counter("ring_full") > 0
    assert recording.rows("SELECT ranges FROM kernels") == [(None,)] * 3


def test_a_signal_to_every_process_reaches_a_program_in_its_own_group_once(start):
    recording = start(["setsid", *puppet("catch-signals thread { gate ready } count-signals")])
    recording.reach("ready")
    recorder = recording.recorder.pid
    for pid in [*Path(f"/proc/{recorder}/task/{recorder}/children").read_text().split(), recorder]:
        os.kill(int(pid), signal.SIGTERM)
    assert recording.finish().stdout == "1\n"


def test_a_pipe_closes_when_the_program_closes_it():
    command = [KERNSCOPE, "record", "-o", "run.kscope", "--", "sh", "-c", "exec >&-; read -r line"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as recorder:
        assert run("cat", stdin=recorder.stdout).stdout == ""
        recorder.communicate(b"\n", TIMEOUT)
        assert recorder.returncode == 0


def test_force_keeps_the_old_capture_when_the_name_is_mistyped(record):
    recording = record(puppet("mark kept"))
    record(["./mistyped"], "--force", status=127)
    assert recording.whole_report().by_name("marks") == {"kept": 1}


def test_two_runs_in_one_allocation_do_not_merge(record):
    record(puppet("mark first"), env={"SLURM_JOB_ID": "7"})
    second = record(puppet("mark second"), env={"SLURM_JOB_ID": "7"}, status=125)
    assert second.whole_report().by_name("marks") == {"first": 1}


def test_a_child_that_inherits_the_loaders_lock_exits_and_tells_of_its_libraries(record):
    assert "libOpenCL" in record([program("forks_in_a_walk"), "libOpenCL.so.1"]).stderr


def test_a_program_built_for_gprof_gets_its_own_profile(record):
    Path("profiled.c").write_text("void step(void) {} int main(void) { for (int i = 0; i < 7; i++) step(); }")
    run("cc", "-pg", "profiled.c", "-o", "profiled")
    record(["./profiled"])
    rows = [
        line.split() for line in run("gprof", "--brief", "--flat-profile", "profiled").stdout.splitlines()
    ]
    assert [row[3] for row in rows if row[-1:] == ["step"]] == ["7"]
