"""`show_kernel_debug_data` where the vendor's tool is right."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from dump.commands import DROP_IN, FILE, Unpacked, on_terminal, recorded_cases, unpack
from dump.records import BFLOAT16, fifo, printf, record, save, save_run, shape, simt_printf, tensor
from support.commands import run


def values(text):
    return text.replace("\n", "").split(",")[:-1]


def test_output_is_the_vendors_byte_for_byte():
    data = recorded_cases()
    result = run(sys.executable, data / "compare.py", data / "cases", "--skip-lossy", "--", DROP_IN)
    assert re.fullmatch(r"[1-9]\d* passed, 0 failed\n", result.stdout)


def test_floats_are_written_as_python_writes_them():
    patterns = np.arange(1 << 16, dtype="uint16")
    random = np.random.default_rng(1)
    arrays = [
        patterns.view("float16"),
        random.integers(1 << 32, size=50_000, dtype="uint32").view("float32"),
        random.normal(size=50_000).astype("float32"),
        random.integers(1 << 64, size=20_000, dtype="uint64").view("float64"),
    ]
    done = unpack(*map(tensor, range(4), arrays), tensor(4, patterns, code=BFLOAT16))
    for label, array in enumerate(arrays):
        assert values(done.text(label)) == [repr(value) for value in array.tolist()]
    widened = (patterns.astype("uint32") << 16).view("float32")
    assert values(done.text(4)) == ["0", *map(repr, widened[1:].tolist())]


@pytest.mark.parametrize(
    "extents", [(1,), (20_000,), (3, 8192), (8193, 1), (7, 11, 13, 17), (1,) * 8, (3, 999, 401)]
)
def test_shaped_text_is_the_nested_list(extents):
    array = np.arange(np.prod(extents), dtype="int32").reshape(extents)
    done = unpack(shape(*extents), tensor(0, array.ravel()))
    assert done.text(0) == str(array.tolist()).replace(" ", "").replace("],", "],\n")
    assert list(done.files("*.bin").values()) == [array.tobytes()]


def test_a_large_flat_tensor_has_eight_values_in_every_line():
    count = (1 << 20) + 3
    expected = "".join(f"{value},\n" if value % 8 == 7 else f"{value}," for value in range(count))
    assert unpack(tensor(0, np.arange(count, dtype="int32"))).text(0) == expected


def test_the_output_folder_defaults_to_the_current_one():
    result = run(DROP_IN, save(FILE, fifo(tensor(0, [1]))))
    [folder] = Path.cwd().glob("PARSER_*")
    assert re.fullmatch(r"PARSER_\d{20}", folder.name)
    assert result.stdout == f"log file saves to  {folder}/parser.log\n"
    assert not (folder / "parser.log").exists()
    assert (folder / "dump_data/index_dtype.json").stat().st_mode & 0o137 == 0


def test_help_and_wrong_counts_of_arguments():
    usage = run(DROP_IN, "--help").stdout
    assert len(usage.splitlines()) == 5
    assert run(DROP_IN, "-h").stdout == usage
    assert run(DROP_IN, status=1).stdout == usage
    assert run(DROP_IN, "a", "b", "c", status=1).stdout == usage


@pytest.mark.parametrize(
    ("source", "output", "complaint"),
    [
        ("missing", "out", "cannot open missing"),
        ("pipe", "out", "neither a file nor a folder"),
        ("empty", "out", "no .bin file in empty"),
        (FILE, "", "output path is empty"),
        (FILE, FILE, "give a folder that you can write to"),
    ],
)
def test_unusable_paths_are_refused_before_anything_is_made(source, output, complaint):
    save(FILE, fifo())
    save("empty/upper.BIN", fifo())
    save("empty/.hidden/a.bin", fifo())
    os.mkfifo("pipe")
    assert complaint in run(DROP_IN, source, output, status=1).stderr
    assert not Path("out").exists()


def test_links_are_followed_but_not_in_circles():
    save_run("elsewhere", [printf("linked\n")])
    Path("in").mkdir()
    Path("in/run").symlink_to("../elsewhere")
    Path("in/circle").symlink_to(".")
    Path("in/broken").symlink_to("nowhere")
    assert Unpacked("in").messages == b"linked\n"


def test_the_log_level_decides_what_is_logged(monkeypatch):
    records = [shape(3), tensor(0, [1]), printf("hello\n")]
    assert unpack(*records).files("parser.log") == {}
    monkeypatch.setenv("ASCEND_GLOBAL_LOG_LEVEL", "2")
    done = unpack(*records)
    log = (done.folder / "parser.log").read_text()
    dated = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3} \[WARNING\]: .* has 1 values, but the shape \[3\]\n"
    assert re.fullmatch(rf"\[WARNING\] show_kernel_debug_data \[\d+\] {dated}", log)
    assert re.fullmatch(dated, done.stderr)
    monkeypatch.setenv("ASCEND_GLOBAL_LOG_LEVEL", "1")
    assert "hello" in (unpack(*records).folder / "parser.log").read_text()


def test_unfinished_simt_records_and_zeros_are_passed_over():
    message = simt_printf((0, 0, 0), (1, 0, 0), "done\n")
    data = fifo(record(0xF0A55A0F, bytes(64)), bytes(64), message, kind=2)
    done = Unpacked(save("asc_kernel_data_simt_0.bin", data))
    assert done.messages == b"done\n"
    assert "may appear twice" in done.stderr


def test_thread_files_are_whole_when_their_text_does_not_fit_one_batch():
    lines = [(number % 3, f"{number} {'x' * 4000}\n") for number in range(3000)]
    data = fifo(*(simt_printf((4, 0, 0), (thread, 0, 0), line) for thread, line in lines), kind=2)
    done = Unpacked(save("asc_kernel_data_simt_0.bin", data))
    for wanted in range(3):
        expected = "".join(line for thread, line in lines if thread == wanted)
        assert done.read(f"0/asc_kernel_data_simt_0_thread_{wanted}_0_0.txt") == expected


def test_a_terminal_gets_no_control_codes_but_a_pipe_gets_the_bytes():
    assert unpack(printf("\x1b]0;title\x07\n")).messages == b"\x1b]0;title\x07\n"
    assert rb"\x1b]0;title\x07" in on_terminal(DROP_IN, FILE, "out")


def test_files_are_written_although_the_reader_of_the_messages_has_left():
    save(FILE, fifo(printf("text\n"), tensor(0, [5])))
    reader, writer = os.pipe()
    os.close(reader)
    subprocess.run([DROP_IN, FILE], stdout=writer, check=True)
    os.close(writer)
    assert [path.read_text() for path in Path().rglob("*.txt")] == ["5,"]


def test_output_that_cannot_be_written_is_a_failure():
    save(FILE, fifo(tensor(0, np.zeros(1 << 16, "int32"))))
    limited = run("sh", "-c", "trap '' XFSZ; ulimit -f 8; exec \"$@\"", "sh", DROP_IN, FILE, status=1)
    assert re.search(r"cannot write .*loop_0\.bin: File too large", limited.stderr)
    full = run("sh", "-c", 'exec "$@" >/dev/full', "sh", DROP_IN, FILE, status=1)
    assert "cannot write to standard output" in full.stderr
