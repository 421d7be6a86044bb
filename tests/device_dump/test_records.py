"""What OpenCL kernels write on PoCL is what both commands read."""

import re
from pathlib import Path

import numpy as np

from device_dump.running import dump_of
from support.commands import kernscope, run
from support.paths import DIST


def test_records_come_by_launch_and_block_in_the_order_written():
    process, dump = dump_of("every_kind", rounds=3, groups=(2, 1))
    expected = [
        (number, block, kind)
        for number in (1, 2, 3)
        for block in (0, 1)
        for kind in ["timestamp", "printf", "tensor", *["assert"] * (number % 2), "timestamp"]
    ]
    assert [(r["launch"]["number"], r["block"], r["kind"]) for r in dump.records] == expected
    assert process.stdout == "saved 18 lost 0 failed_asserts 2 no_clock 0 failed 0\n"
    assert (dump.complete, dump.warnings) == (True, [])
    [interval] = dump.intervals
    assert (interval["from"], interval["to"], interval["count"]) == (1000, 1001, 6)
    assert interval["min_cycles"] > 0


def test_messages_and_asserts_have_their_values():
    process, dump = dump_of("formats")
    assert dump.texts("printf") == [
        "plain, 100%\n",
        "-7 4000000000 -1099511627776 18446744073709551615 1.50 0.1000000000 längé||  ab x -3 ff\n",
    ]
    [text] = dump.texts("assert")
    assert re.fullmatch(r"\[ASSERT\] .*kernels.cl:\d+: `round > 0` failed. round 0 of formats\n", text)
    assert f"thread (0,0,0) of block (0,0,0): {text}" in process.stderr


def test_tensors_keep_type_shape_position_and_every_bit():
    _, dump = dump_of("tensors")
    assert [tensor["position"] for tensor in dump.records] == ["UB", "REG", "GM", "REG", "REG"]
    kernscope("dump", "show", "out", "--npy", "saved")
    expected = [
        np.arange(8, dtype="f4").reshape(2, 2, 2) / 4,
        np.arange(1, 6, dtype="u1"),
        np.array([-(2**63), 2**63 - 1], "i8"),
        np.array([[0.5], [1.5], [2.5]], "f2"),
        np.array([1 / 3]),
    ]
    for label, array in enumerate(expected):
        saved = np.load(f"saved/label_{label}_block_0_occurrence_0.npy")
        np.testing.assert_array_equal(saved, array, strict=True)


def test_the_drop_in_reads_the_file():
    dump_of("every_kind")
    printed = run(DIST / "bin/show_kernel_debug_data", "out", "parsed").stdout
    assert re.search(r"=\nround 0\n\[ASSERT\] .*`round % 2 == 1` failed.\n=", printed)
    [core] = Path("parsed").glob("PARSER_*/dump_data/0")
    assert (core / "asc_kernel_data_simt_0_index_5_loop_0.txt").read_text() == "[[0,1,2],\n[3,4,0]]"
    assert len((core / "time_stamp_core_0.csv").read_text().splitlines()) == 3


def test_every_work_item_is_heard_once_under_its_own_index():
    _, dump = dump_of("count", groups=(8, 8), group_size=64)
    assert sorted(map(int, dump.texts("printf"))) == list(range(4096))
    for record in dump.of("printf"):
        block, item = divmod(int(record["text"]), 64)
        where = (record["block"], record["block_index"], record["thread_index"])
        assert where == (block, [block % 8, block // 8, 0], [item, 0, 0])


def test_block_numbers_go_past_16_bits():
    _, dump = dump_of("last_block", groups=(1000, 70))
    assert [record["block"] for record in dump.records] == [69_999] * 3


def test_a_full_buffer_is_counted_and_reported_and_spares_an_assert():
    process, dump = dump_of("count", rounds=2, groups=(8, 8), group_size=64, buffer_bytes=1024)
    saved = len(dump.records)
    lost = 2 * 4097 - saved
    assert process.stdout == f"saved {saved} lost {lost} failed_asserts 1 no_clock 0 failed 0\n"
    assert dump.texts("assert")[0].endswith("the last\n")
    assert not dump.complete
    drop_in = run(DIST / "bin/show_kernel_debug_data", "out", "parsed")
    for report in (process.stderr, dump.warnings[0], drop_in.stderr):
        assert f"{lost} of 8194 records did not fit" in report
        assert "raise simt_printf_fifo_size" in report


def test_a_tensor_that_cannot_fit_costs_no_other_record():
    process, dump = dump_of("absurd_tensors")
    assert [tensor["label"] for tensor in dump.records] == [3]
    assert "3 of 4 records did not fit" in process.stderr


def test_timestamps_are_refused_without_a_clock():
    process, dump = dump_of("every_kind", rounds=2, build="-DWITHOUT_CLOCK")
    assert "no_clock 1" in process.stdout
    assert dump.kinds() == {"printf", "tensor", "assert"}
    assert "no clock" in process.stderr
    assert "no clock" in dump.warnings[0]


def test_an_overwritten_buffer_gives_what_is_whole_and_says_so():
    process, dump = dump_of("overwrite")
    assert (dump.texts("printf"), dump.complete) == (["first\n"], False)
    assert "overwritten" in process.stderr
