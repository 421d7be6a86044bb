"""Host and device times share one clock: nanoseconds since the Unix epoch."""

import time

from support.programs import puppet

MILLISECOND = 1_000_000


def test_a_kernel_lies_between_its_launch_and_the_wait_for_it(record):
    # The pauses spread the launches over seconds, so that drift would show.
    recording = record(puppet(("launch alpha 1 finish " * 100 + "sleep 300 ") * 8))
    launches = recording.rows("SELECT start_ns FROM calls WHERE kind = 'launch' ORDER BY 1")
    kernels = recording.rows("SELECT start_ns, end_ns FROM kernels ORDER BY 1")
    waits = recording.rows("SELECT end_ns FROM calls WHERE name = 'clFinish' ORDER BY 1")
    assert len(kernels) == 800
    for (launched,), (start, end), (waited,) in zip(launches, kernels, waits, strict=True):
        assert launched <= start <= end <= waited


def test_times_agree_with_the_programs_own_wall_clock(record):
    recording = record(puppet("queue now push step launch alpha 1 finish pop now"))
    before, after = map(int, recording.stdout.split())
    for table in ["ranges", "kernels"]:
        [(start, end)] = recording.rows(f"SELECT start_ns, end_ns FROM {table}")
        assert before - MILLISECOND <= start <= end <= after + MILLISECOND


def test_a_healthy_three_second_kernel_keeps_its_true_times(record):
    recording = record(puppet("queue now launch spin 1 settle now sleep 3000 now release finish now"))
    launching, running, releasing, finished = map(int, recording.stdout.split())
    recording.whole_report()
    [(start, end)] = recording.rows("SELECT start_ns, end_ns FROM kernels")
    assert launching - MILLISECOND <= start <= running + MILLISECOND
    assert releasing - MILLISECOND <= end <= finished + MILLISECOND


def test_processes_share_the_clock(record):
    before = time.time_ns()
    recording = record(puppet("mark first sleep 5 fork { mark second } reap sleep 5 mark third"))
    marks = recording.rows(
        f"SELECT name FROM ranges WHERE start_ns BETWEEN {before} AND {time.time_ns()} ORDER BY start_ns"
    )
    assert marks == [("first",), ("second",), ("third",)]
