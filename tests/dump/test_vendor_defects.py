"""Where the vendor's tool is wrong: one test for each of its known defects. D24 is in test_wheel.py."""

import json
from pathlib import Path

import numpy as np
import pytest

from dump.commands import DAMAGED, DROP_IN, FILE, Unpacked, show, unpack
from dump.records import (
    BFLOAT16,
    MIB,
    block,
    fifo,
    pieces,
    printf,
    record,
    save,
    save_run,
    shape,
    simt_printf,
    tensor,
    timestamp,
    u32,
    u64,
    workspace_printf,
    workspace_tensor,
)
from support.commands import run

META = b"[Meta Info] block num: 1, core type: VEC, isMix: False\n"


def test_d01_a_shape_inside_the_record_is_used_and_uses_up_a_waiting_one():
    done = unpack(shape(6), tensor(0, range(6), shape=(2, 3)), tensor(1, range(6)))
    assert (done.text(0), done.text(1)) == ("[[0,1,2],\n[3,4,5]]", "0,1,2,3,4,5,")


@pytest.mark.parametrize(
    ("code", "name", "data", "text"),
    [
        (12, "bool", "0001ff", "0,1,1,"),
        (34, "hifloat8", "000880ef01", "0.0,1.0,nan,-inf,2.384185791015625e-07,"),
        (35, "float8_e5m2", "3c7bfc7e01", "1.0,57344.0,-inf,nan,1.52587890625e-05,"),
        (36, "float8_e4m3fn", "387eff8001", "1.0,448.0,nan,-0.0,0.001953125,"),
        (37, "float8_e8m0", "7f81ff00", "1.0,4.0,nan,5.877471754111438e-39,"),
        (40, "float4_e2m1", "f1", "0.5,-6.0,"),
        (41, "float4_e1m2", "f1", "0.25,-1.75,"),
        (99, "", "0102", ""),
    ],
)
def test_d02_small_types_are_decoded_and_unknown_ones_reported(code, name, data, text):
    done = unpack(tensor(0, np.frombuffer(bytes.fromhex(data), "uint8"), code=code))
    assert done.text(0) == text
    assert list(done.files("*.bin").values()) == [bytes.fromhex(data)]
    assert json.loads(done.read("index_dtype.json")) == {"0": name}
    assert ("unknown data type 99" in done.stderr) == (code == 99)


def test_d03_workspace_padding_is_not_data():
    values = np.array([1, 2, 3], "float32")
    done = Unpacked(save("space.bin", block(workspace_tensor(0, values))))
    assert done.read("0/index_0/core_0_index_0_loop_0.txt") == "1.0,2.0,3.0,"
    assert list(done.files("*.bin").values()) == [values.tobytes()]


def test_d04_a_letter_may_follow_a_conversion():
    assert unpack(printf("%dms %sx\n", 5, "a")).messages == b"5ms ax\n"


def test_d05_conversions_are_cs():
    done = unpack(printf("%lu %lld %lx|%5d|%.2f %c 50%%d\n", -1, -(2**40), 2**40, 65, 3.14, 65))
    assert done.messages == b"18446744073709551615 -1099511627776 10000000000|   65|3.14 A 50%d\n"
    assert done.stderr == ""


def test_d05_a_bad_conversion_stands_with_a_warning():
    done = unpack(printf("%5y %n %d %\n", 7))
    assert done.messages == b"%5y %n 7 %\n"
    assert f"{FILE}: offset 56: `%5y` is no conversion" in done.stderr


def test_d06_lf_is_f():
    assert unpack(printf("%lf %LF\n", 3.14, 0.5)).messages == b"3.140000 0.500000\n"


def test_d07_text_passes_in_any_encoding():
    done = unpack(printf("结果 %s\n", "好"), printf("结果\n".encode("gbk")))
    assert done.messages == "结果 好\n".encode() + "结果\n".encode("gbk")


def test_d08_a_cut_file_keeps_its_whole_records_and_later_files_are_read():
    whole = [tensor(0, [1]), printf("first\n")]
    save_run("in", [*whole, printf("last\n")[:-4]], [printf("intact\n")])
    done = Unpacked("in", status=DAMAGED)
    assert (done.messages, done.text(0)) == (b"first\nintact\n", "1,")
    assert f"in/{FILE}: offset {len(fifo(*whole))}: " in done.stderr
    assert f"occur exception, bin_file: {Path.cwd()}/in/{FILE}\n".encode() in done.stdout


def test_d09_runs_stay_apart_and_each_stays_together():
    save_run("in/1", [], [tensor(0, [1])])
    save_run("in/2", [tensor(0, [2])], [tensor(0, [3])])
    save_run("in/3", [], [tensor(0, [4])])
    done = Unpacked("in")
    assert {name.split("/asc")[0]: text for name, text in done.files("*.txt").items()} == {
        "dump_data/1": b"1,",
        "dump_data_2/0": b"2,",
        "dump_data_2/1": b"3,",
        "dump_data_3/1": b"4,",
    }
    assert "its files go to" in done.stderr


@pytest.mark.parametrize(
    "make",
    [
        lambda number: fifo(timestamp(9, number)),
        lambda number: fifo(simt_printf((0, 0, 0), (0, 0, 0), "%d", number), kind=2),
        lambda number: block(workspace_tensor(0, [number])),
    ],
)
@pytest.mark.parametrize("one_file", [False, True])
def test_d09_two_inputs_with_one_core_overwrite_nothing(make, one_file):
    save("in/a.bin", make(111) + (make(222) if one_file else b""))
    save("in/b.bin", make(333))
    done = Unpacked("in")
    texts = [text for _, text in sorted((done.files("*.txt") | done.files("*.csv")).items())]
    numbers = [b"111", b"222", b"333"] if one_file else [b"111", b"333"]
    assert all(number in text for number, text in zip(numbers, texts, strict=True))


def test_d10_the_last_type_wins_in_valid_json():
    save_run("in", [tensor(0, np.ones(1, "uint16"), code=BFLOAT16)], [tensor(0, np.ones(1, "int8"))])
    assert Unpacked("in").files("*.json") == {"dump_data/index_dtype.json": b'{\n    "0": "int8"\n}'}
    assert [found["dtype"] for found in show("in")["records"]] == ["bfloat16", "int8"]


@pytest.mark.parametrize(("size", "slot"), [(MIB, 50), (2048, 72), (3 * MIB // 2, 1)])
def test_d11_the_first_slots_may_be_idle(size, slot):
    stale = (bytes(40) + block(workspace_printf("stale\n"))).ljust(size * slot, b"\xa5")
    done = Unpacked(save("space.bin", stale + block(workspace_printf("cube\n"), core=slot, size=size)))
    assert done.messages == META + b"cube\n"
    assert f"block.{slot} begin".encode() in done.stdout


def test_d12_an_operator_dump_is_unwrapped():
    # Workspaces of 1,024 bytes (one holds no dump), an output of 3, an input of 5, a buffer of 2, a name.
    header = bytes.fromhex("4203188008" * 2 + "1a023003" + "22022805" + "2a021802" + "3203") + b"Add"
    data = u64(len(header)) + header + bytes(10 + 1024) + block(workspace_printf("wrapped\n"))
    assert Unpacked(save("Add.Add.3.2.17", data)).messages == META + b"wrapped\n"
    assert Unpacked(save("cut", data[:-8]), status=DAMAGED).messages == META + b"wrapped\n"
    assert sorted(path.name for path in Path().iterdir()) == ["Add.Add.3.2.17", "cut", "out"]


def test_d13_an_overflow_is_always_reported():
    assert "records were lost" in Unpacked(save("space.bin", block(overflowed=True))).stderr
    assert show("space.bin")["complete"] is False


def test_d14_a_thread_index_in_two_blocks_keeps_the_block():
    messages = [simt_printf((x, 0, 2), (5, 0, 0), f"{x}\n") for x in (0, 1, 0)]
    done = Unpacked(save("asc_kernel_data_simt_0.bin", fifo(*messages, kind=2)))
    assert done.files("*.txt") == {
        "dump_data/0/asc_kernel_data_simt_0_block_0_0_2_thread_5_0_0.txt": b"0\n0\n",
        "dump_data/0/asc_kernel_data_simt_0_block_1_0_2_thread_5_0_0.txt": b"1\n",
    }


LARGE = np.arange(600, dtype="int32").reshape(20, 30)
FIRST, SECOND, LAST = pieces(7, LARGE, 832)
FILLER = record(10, b"\xee" * 24)


@pytest.mark.parametrize(
    ("records", "ring"),
    [
        ([FIRST, SECOND, LAST], MIB),
        ([FIRST, FILLER, SECOND, FILLER, FILLER, LAST], MIB),
        ([FIRST, FIRST, SECOND, SECOND, LAST, LAST], MIB),
        ([FIRST, b"\xee" * 56, FILLER, SECOND, LAST], len(FIRST) + 56 + len(FILLER)),
        ([FIRST, SECOND, LAST, b"\xee" * 64], MIB),
    ],
    ids=["plain", "filler", "repeats", "stray bytes", "unused ring"],
)
def test_d15_pieces_are_joined(records, ring):
    done = unpack(*records, ring=ring)
    assert json.loads(done.text(7)) == LARGE.tolist()
    assert list(done.files("*.bin").values()) == [LARGE.tobytes()]


@pytest.mark.parametrize(
    ("records", "complaint", "kept"),
    [
        ([FIRST, LAST], "bytes 832 to 1664 are missing", [832]),
        ([FIRST, SECOND, SECOND[:-1] + b"\1", LAST], "two pieces disagree", [1664]),
        ([FIRST, SECOND], "its last piece is missing", [1664]),
        ([SECOND], "no first piece", []),
    ],
)
def test_d15_pieces_that_do_not_fit_are_damage(records, complaint, kept):
    done = unpack(*records, printf("after\n"), status=DAMAGED)
    assert complaint in done.stderr
    assert list(done.files("*.bin").values()) == [LARGE.tobytes()[:size] for size in kept]
    assert done.messages == b"after\n"


@pytest.mark.parametrize("stale", [b"\x7f" * 8, u32(1, 24), u32(10, 32), bytes(8)])
def test_d16_stale_bytes_at_the_rings_end_are_skipped(stale):
    lap = printf("lap\n")
    done = unpack(lap, stale, lap, stale, lap, stale, ring=len(lap) + 8)
    assert (done.messages, done.stderr) == (b"lap\n" * 3, "")


def test_d17_workspace_labels_are_unsigned():
    done = Unpacked(save("space.bin", block(workspace_tensor(2**32 - 1, [4]))))
    assert done.read("0/index_4294967295/core_0_index_4294967295_loop_0.txt") == "4,"


def test_d18_timestamps_have_the_current_names():
    rows = unpack(*(timestamp(ident, 1) for ident in (0x32, 0xFFF, 0xFFFF))).read("0/time_stamp_core_0.csv")
    names = [row.split(",")[0] for row in rows.splitlines()[1:]]
    assert names == ["TIME_STAMP_MTE2_DATACOPY", "4095", "TIME_STAMP_MAX"]


def test_d19_a_block_of_size_0_is_rejected_and_the_next_is_read():
    data = u32(0) + block()[4:] + block(workspace_printf("next\n"), core=1)
    done = Unpacked(save("space.bin", data), status=DAMAGED)
    assert "offset 0: the block of core 0 is damaged" in done.stderr
    assert done.messages == META + b"next\n"


@pytest.mark.parametrize("extents", [(65536, 65536), (2**32 - 1,) * 8])
def test_d19_filling_is_bounded(extents):
    done = unpack(shape(*extents), tensor(0, [1]))
    assert done.text(0) == "1,"
    assert "at most 1048576 values" in done.stderr


def test_d20_older_simt_blocks_are_printed_by_thread():
    slots = block(size=8192).ljust(75 * 8192, b"\0")
    idle, silent = bytes(2048), block(size=2048, meta=1)
    busy = [block(workspace_printf("t%d\n", thread, tag=7), size=2048, meta=thread) for thread in (2, 3)]
    done = Unpacked(save("space.bin", b"".join([slots, idle, silent, *busy])))
    assert done.messages == META + b"[Meta Info] thread id: 2\nt2\n[Meta Info] thread id: 3\nt3\n"
    assert done.read("0/asc_kernel_data_simt_0_thread_3_0_0.txt") == "t3\n"


def test_d20_the_threads_are_found_when_every_slot_is_idle():
    threads = [block(size=2048, meta=1), block(workspace_printf("t\n", tag=7), size=2048, meta=2)]
    done = Unpacked(save("space.bin", b"".join([bytes(75 * MIB + 2048), *threads])))
    assert done.messages == b"[Meta Info] thread id: 2\nt\n"


def test_d20_a_cores_block_is_never_taken_for_a_threads():
    done = Unpacked(save("space.bin", block(workspace_printf("stray\n", tag=7), workspace_printf("kept\n"))))
    assert done.messages == META + b"kept\n"
    assert "unknown record type 0x7" in done.stderr


def test_d21_the_output_may_lie_inside_the_input():
    looks_like_a_dump = np.frombuffer(fifo(printf("payload\n")), "uint8")
    save_run("in", [tensor(0, looks_like_a_dump)])
    save("in/weights.bin", bytes(range(200)))
    first, second = Unpacked("in", output="in/out"), Unpacked("in", output="in/out")
    assert second.files("*.txt") == first.files("*.txt") != {}
    assert second.messages == b""
    assert "weights.bin: not a kernel dump; passed over" in second.stderr


@pytest.mark.parametrize("name", ["run[1]", "two words", "结果", "*?", "-x", "\udcff"])
def test_d22_any_path_will_do(name):
    save_run(name, [tensor(0, [1])])
    assert Unpacked(name, output=name + " out").text(0) == "1,"


def test_d23_a_log_in_the_current_folder_is_left_alone():
    log = save("dump_parser.log", b"mine")
    run(DROP_IN, "-h")
    unpack(printf("hello\n"))
    assert log.read_bytes() == b"mine"
