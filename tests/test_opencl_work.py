"""Kernels, memory operations and calls on PoCL, against known answers."""

import pytest

from support.commands import run
from support.programs import program, puppet


def test_kernels_are_counted_by_name(record):
    recording = record(puppet("launch alpha 300 launch beta 20 upload 4096 finish"))
    report = recording.whole_report()
    assert report.by_name("kernels") == {"alpha": 300, "beta": 20}
    assert report.by_name("calls")["clEnqueueNDRangeKernel"] == 320
    [device] = report.devices
    assert (device["kernels"], device["memory_ops"]) == (320, 1)
    assert device["name"] in run("clinfo", "--list").stdout
    assert 0 < device["kernel_sum_ns"] <= device["busy_ns"] <= device["span_ns"]


def test_a_long_run_loses_nothing(record):
    report = record(puppet("launch alpha 1000 finish " * 200)).whole_report()
    assert report.by_name("kernels") == {"alpha": 200_000}
    assert report.by_name("calls")["clFinish"] == 200


def test_grids_are_in_blocks_unless_the_runtime_chose_the_block(record):
    recording = record([program("grids")])
    rows = recording.rows("SELECT name, [grid_x, grid_y, grid_z], [block_x, block_y, block_z] FROM kernels")
    assert {name: (grid, block) for name, grid, block in rows} == {
        "line": ([12, 1, 1], [8, 1, 1]),
        "box": ([5, 6, 7], [4, 3, 2]),
        "no_block": ([10, 6, 1], [None, None, None]),
        "task": ([1, 1, 1], [1, 1, 1]),
        "scratch": ([1, 1, 1], [4, 1, 1]),
    }


def test_a_kernel_has_its_local_memory_and_no_made_up_registers(record):
    recording = record([program("grids")])
    assert recording.rows("SELECT shared_bytes, registers FROM kernels WHERE name = 'scratch'") == [
        (2048, None)
    ]


def memory_operations(recording):
    recording.whole_report()
    return recording.rows("SELECT name, bytes FROM copies ORDER BY correlation")


def test_buffer_operations_have_their_direction_and_bytes(record):
    recording = record([program("memory"), "buffers"])
    assert memory_operations(recording) == [
        *[("HtoD", 1000), ("memset", 4000), ("DtoD", 3000), ("DtoH", 2000)],
        *[("HtoD", 60), ("DtoD", 80), ("DtoH", 100)],
        *[("map", 500), ("unmap", None)],  # An unmap states no size.
    ]
    assert recording.report().by_name("copies", "bytes")["DtoH"] == 2100


def test_image_operations_count_bytes_not_pixels(record):
    assert memory_operations(record([program("memory"), "images"])) == [
        *[("HtoD", 40), ("memset", 80), ("DtoD", 120)],
        *[("DtoD", 160), ("DtoD", 200), ("DtoH", 240)],
    ]


def test_shared_virtual_memory_operations_have_their_bytes(record):
    [fill, (_, copied)] = memory_operations(record([program("memory"), "svm"]))
    assert (fill, copied) == (("memset", 700), 600)


@pytest.mark.parametrize(
    ("kind", "sizes", "freed"),
    [("buffers", [65536, 32768], 2), ("images", [2048, 2048, 65536], 0), ("svm", [65536], 1)],
)
def test_allocations_have_their_size_and_match_their_frees(record, kind, sizes, freed):
    recording = record([program("memory"), kind])
    allocations = recording.rows("SELECT bytes, address FROM calls WHERE kind = 'allocate' ORDER BY start_ns")
    frees = recording.rows("SELECT address FROM calls WHERE kind = 'free' ORDER BY start_ns")
    assert [size for size, _ in allocations] == sizes
    assert frees == [(address,) for _, address in allocations[:freed]]


def test_each_piece_of_work_names_the_call_that_caused_it(record):
    recording = record(puppet("launch alpha 3 upload 64 finish"))
    causes = "SELECT calls.name, calls.kind FROM {} JOIN calls USING (correlation, thread)"
    assert recording.rows(causes.format("kernels")) == [("clEnqueueNDRangeKernel", "launch")] * 3
    assert recording.rows(causes.format("copies")) == [("clEnqueueWriteBuffer", "copy")]


def test_waits_are_recorded(record):
    recording = record([program("user_events"), "run"])
    waits = recording.rows("SELECT name FROM calls WHERE kind = 'wait' ORDER BY start_ns")
    assert waits == [("clFinish",), ("clWaitForEvents",)]


def test_each_queue_is_a_stream(record):
    recording = record(
        puppet("launch alpha 1 finish queue launch alpha 2 finish queue launch alpha 3 finish")
    )
    assert recording.rows("SELECT count(*) FROM kernels GROUP BY stream ORDER BY 1") == [(1,), (2,), (3,)]


def test_threads_launch_at_once(record):
    recording = record(puppet("thread { launch alpha 2000 finish } " * 4 + "join"))
    recording.whole_report()
    assert (
        recording.rows("SELECT count(*), count(DISTINCT stream) FROM kernels GROUP BY thread")
        == [(2000, 1)] * 4
    )
    assert recording.value("SELECT count(DISTINCT correlation) FROM kernels") == 8000


def test_an_out_of_order_queue_lets_kernels_pass_each_other(record):
    script = "unordered-queue launch spin 1 settle launch alpha 50 settle sleep 100 release finish"
    recording = record(puppet(script))
    assert recording.whole_report().by_name("kernels") == {"spin": 1, "alpha": 50}
    [(start, end)] = recording.rows("SELECT start_ns, end_ns FROM kernels WHERE name = 'spin'")
    assert (
        recording.value(f"SELECT count(*) FROM kernels WHERE start_ns > {start} AND start_ns < {end}") == 50
    )


def test_a_kernel_held_by_a_user_event_starts_when_it_is_let_go(record):
    recording = record([program("user_events"), "run"])
    recording.whole_report()
    assert recording.rows("SELECT name FROM kernels ORDER BY start_ns") == [("passing",)] * 5 + [("held",)]


def test_a_failed_command_is_counted_and_given_no_times(record):
    report = record([program("user_events"), "fail"]).report()
    assert report.by_name("kernels") == {"passing": 5}
    assert report.unfinished == []
    assert report.counter("command_failed") == 1


def test_a_refused_launch_is_a_call_with_an_error_and_no_kernel(record):
    recording = record([program("user_events"), "refused"])
    assert recording.whole_report().by_name("kernels") == {"passing": 5}
    invalid_work_dimension = -53
    errors = recording.rows("SELECT name, error FROM calls WHERE error IS NOT NULL")
    assert errors == [("clEnqueueNDRangeKernel", invalid_work_dimension)]


def test_work_that_nobody_waited_for_is_collected_at_exit(record):
    report = record(puppet("launch alpha 100 launch spin 1 settle")).report()
    assert report.by_name("kernels") == {"alpha": 100}
    assert [launch["name"] for launch in report.unfinished] == ["spin"]


def test_the_program_cannot_see_that_its_queues_are_profiled(record):
    untraced = run(program("introspection")).stdout
    assert untraced.count("profiling -7, untimed, references 1") == 4
    assert untraced.count("profiling 0, timed, references 1") == 2
    recording = record([program("introspection")])
    assert recording.stdout == untraced
    assert recording.whole_report().by_name("kernels") == {"probe": 6}


def test_only_api_all_records_the_calls_that_do_no_work(record):
    command = puppet("launch alpha 4 finish")
    default = record(command).whole_report()
    everything = record(command, "--api", "all", output="all.kscope").whole_report()
    assert "clSetKernelArg" not in default.by_name("calls")
    more = {"clSetKernelArg": 1, "clCreateKernel": 1, "clReleaseKernel": 1, "clGetDeviceIDs": 1}
    assert everything.by_name("calls").items() >= (default.by_name("calls") | more).items()
    assert everything.by_name("kernels") == {"alpha": 4}
