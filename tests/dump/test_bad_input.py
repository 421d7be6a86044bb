"""Damage and absurd values: every whole record survives, and the fault is named."""

import json
from pathlib import Path

import numpy as np
import pytest

from dump.commands import DAMAGED, FILE, Unpacked, show, unpack
from dump.records import (
    MIB,
    block,
    fifo,
    printf,
    record,
    save,
    save_run,
    shape,
    simt_printf,
    tensor,
    u32,
    u64,
    workspace_printf,
)
from support.commands import kernscope

BEFORE, AFTER = printf("before\n"), printf("after\n")


def with_u32(data, offset, value):
    return data[:offset] + u32(value) + data[offset + 4 :]


BAD_RECORDS = {
    "a record of 4294967295 bytes": with_u32(printf("x"), 4, 2**32 - 1),
    "a tensor of 4096 bytes is in a record with room for 32": with_u32(tensor(0, [1]), 68, 4096),
    "a record of type 6 has 8 bytes": record(6, bytes(8)),
    "a shape has 9 dimensions, and the limit is 8": with_u32(shape(1), 8, 9),
    "a message's format lies outside": record(1, bytes(8), u64(2**63), bytes(8)),
    "a message of 1048600 bytes is past the limit": printf("x" * MIB),
    "tensor 0 has 3 bytes, not a whole number of float32": tensor(0, np.ones(3, "uint8"), code=0),
    "a record of 2779096485 bytes": b"\xa5" * 1001,
}


@pytest.mark.parametrize("complaint", BAD_RECORDS)
def test_a_bad_record_costs_only_itself(complaint):
    done = unpack(BEFORE, BAD_RECORDS[complaint], AFTER, status=DAMAGED)
    assert done.messages == b"before\nafter\n"
    assert f"{FILE}: offset {len(fifo(BEFORE))}: {complaint}" in done.stderr


def test_records_that_a_wrong_length_hid_are_found():
    longer = with_u32(BEFORE, 4, len(BEFORE) - 8 + len(AFTER) + 24)
    done = unpack(longer, AFTER, printf("a longer one\n"), AFTER, status=DAMAGED)
    assert done.messages == b"before\nafter\na longer one\nafter\n"


@pytest.mark.parametrize(
    ("template", "arguments", "text", "complaint"),
    [
        ("%d %d\n", [1], b"1 %d\n", "has no argument"),
        ("%999999999999999999999d %d\n", [1, 2], b"%999999999999999999999d 2\n", "limit of 4096"),
        ("%.*f\n", [2**31, 1.0], b"%.*f\n", "limit of 4096"),
        ("%s\n", [-8], b"%s\n", "points outside its record"),
    ],
)
def test_a_conversion_that_cannot_be_made_stands(template, arguments, text, complaint):
    done = unpack(printf(template, *arguments), status=DAMAGED)
    assert done.messages == text
    assert complaint in done.stderr


def test_a_message_cannot_grow_without_bound():
    done = unpack(printf("%4096d" * 5000, *[0] * 5000), status=DAMAGED)
    assert "cut at the limit of 2097152 bytes" in done.stderr
    assert len(done.stdout) < 2 * MIB + 1000


def test_many_absurd_shapes_cannot_fill_a_disk():
    done = unpack(*[tensor(0, [1], shape=(MIB + 1,))] * 70)
    assert sum(path.stat().st_size > 2 for path in done.folder.rglob("*.txt")) == 64


@pytest.mark.parametrize("size", [0, 17, 55])
def test_a_file_of_the_runtimes_name_must_have_a_header(size):
    save_run("in", [], [AFTER])
    save(f"in/{FILE}", fifo()[:size])
    done = Unpacked("in", status=DAMAGED)
    assert f"in/{FILE}: offset" in done.stderr
    assert done.messages == b"after\n"


def test_input_with_no_dump_is_a_failure():
    save("in/weights.bin", bytes(range(256)))
    assert "not a kernel dump" in Unpacked("in/weights.bin", status=DAMAGED).stderr
    assert "none of the .bin files" in Unpacked("in", status=DAMAGED).stderr
    refused = kernscope("dump", "show", "in", "--json", status=1)
    assert (refused.stdout, "no readable kernel dump" in refused.stderr) == ("", True)


def test_a_cut_workspace_keeps_its_whole_records():
    second = block(workspace_printf("kept\n"), workspace_printf("lost\n"), core=1)
    done = Unpacked(save("space.bin", block() + second[:80]), status=DAMAGED)
    assert done.messages.endswith(b"False\nkept\n")
    assert "the workspace is cut: it should reach offset 2048" in done.stderr


@pytest.mark.parametrize("whole", [0, 1])
@pytest.mark.parametrize("rest", [20, 31, 32])
def test_a_workspace_may_be_cut_inside_a_header(whole, rest):
    done = Unpacked(save("space.bin", block() * whole + block(core=whole)[:rest]), status=DAMAGED)
    assert f"the workspace is cut: it should reach offset {1024 * (whole + 1)}" in done.stderr


def test_a_flood_of_faults_stays_off_the_screen_but_in_the_log():
    done = unpack(*[printf("%y")] * 2000)
    assert len(done.stderr.splitlines()) == 21
    assert len((done.folder / "parser.log").read_text().splitlines()) == 2000
    assert show(FILE)["warnings"][1000:] == ["and 1000 more"]


def test_show_reads_what_is_whole_and_warns():
    save(FILE, fifo(BEFORE, AFTER[:-1]))
    result = kernscope("dump", "show", FILE, "--json")
    shown = json.loads(result.stdout)
    assert ([found["text"] for found in shown["records"]], shown["complete"]) == (["before\n"], False)
    assert shown["warnings"][0].startswith(f"{FILE}: offset {len(fifo(BEFORE))}: ")
    assert shown["warnings"][0] in result.stderr


def test_neither_content_nor_names_steer_a_write():
    records = [tensor(2**32 - 1, [1]), simt_printf((0, 0, 0), (2**32 - 1, 0, 0), "../../x")]
    save("in/asc_kernel_data_.._...bin", fifo(*records, core=2**32 - 1))
    save("in/asc_kernel_data_simt_...bin", fifo(*records))
    inputs = set(Path().rglob("*"))
    done = Unpacked("in", output="out/deep")
    made = [path for path in set(Path().rglob("*")) - inputs if path.is_file()]
    assert len(made) == 6
    assert all(path.is_relative_to(done.folder / "dump_data") for path in made)
