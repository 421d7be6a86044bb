"""`kernscope dump compare`."""

from pathlib import Path

import numpy as np
import pytest

from dump.commands import compare, show
from dump.records import BFLOAT16, fifo, launch, save, save_run, tensor
from support.commands import kernscope

WHOLE = np.arange(48, dtype="float32").reshape(6, 8)


def pick(found, *keys):
    return tuple(found[key] for key in keys)


def changed(array, place, by):
    array = array.copy()
    array[place] += by
    return array


def tiled(folder, tiles, each=1, label=3):
    """Block N dumps the tiles from N * each on. The blocks run on the cores in reverse."""
    cores = [
        [tensor(label, tile, block=at // each) for tile in tiles[at : at + each]]
        for at in range(0, len(tiles), each)
    ]
    return save_run(folder, *reversed(cores))


def saved(name, array):
    Path(name).parent.mkdir(exist_ok=True)
    np.save(name, array)
    return name


def steps(folder, *blocks):
    """Each block dumps its rows under the labels 30, 20 and 10, in that order."""
    return save_run(
        folder,
        *(
            [tensor(30 - 10 * step, row, block=block) for step, row in enumerate(rows)]
            for block, rows in enumerate(blocks)
        ),
    )


def test_the_first_difference_is_the_kernels_earliest_step():
    good = steps("good", WHOLE[:3], WHOLE[3:])
    bad = steps("bad", changed(WHOLE[:3], (2, slice(0, 3)), 100), changed(WHOLE[3:], (1, 5), 0.5))
    assert kernscope("dump", "compare", bad, good, status=1).stdout.splitlines() == [
        "           elements  mismatches",
        "label 30         16           0",
        "label 20         16           1",
        "  block 1         8           1",
        "label 10         16           3",
        "  block 0         8           3",
        "",
        "Different: 2 of 6 tensors, 4 of 48 elements (atol 0, rtol 0); 0 without a partner.",
        "Worst error: label 10, block 0, occurrence 0, element [0]: "
        "A 116.0, B 16.0, off by 100.0 (relative 6.25)",
        "First difference: label 20, block 1, occurrence 0, element [5]: "
        "A 37.5, B 37.0, off by 0.5 (relative 0.0135135)",
    ]
    assert "Equal: 48 elements in 6 tensors" in kernscope("dump", "compare", good, good).stdout
    assert compare(bad, good, "--label", "30", status=0)["elements"] == 16
    assert compare(bad, good, "--block", "0", status=1)["first_difference"]["label"] == 10


def test_an_earlier_launch_comes_first_whatever_its_grid():
    def two_launches(folder, value):
        good, suspect = np.float32([1]), np.float32([value])
        first = [launch(1), tensor(1, good), tensor(2, suspect)]
        return save_run(folder, [*first, launch(2), tensor(3, suspect), tensor(3, suspect, block=1)])

    bad = two_launches("bad", np.nan)
    assert compare(bad, two_launches("good", 1), status=1)["first_difference"]["label"] == 2
    assert show(bad)["first_nan"]["label"] == 2


def test_a_cut_dump_is_not_called_simply_equal():
    cut = save("cut.bin", fifo(tensor(0, WHOLE), tensor(1, WHOLE))[:-1])
    result = kernscope("dump", "compare", cut, saved("z.npy", WHOLE))
    assert result.stdout.splitlines()[-1].startswith("Equal in what was read, but records are missing: 48")
    assert "cut.bin: offset 320" in result.stderr
    assert pick(compare(cut, "z.npy", status=0), "equal", "complete") == (True, False)


def test_json_keys():
    result = compare(tiled("run", np.split(changed(WHOLE, (4, 1), 1), 2)), saved("z.npy", WHOLE), status=1)
    element = {"label": 3, "block": 1, "occurrence": 0, "core": 0, "index": 33, "coordinates": [4, 1]}
    element |= {"tile_index": 9, "a": 34.0, "b": 33.0, "abs_error": 1.0, "rel_error": 1 / 33}
    found = {"elements": 48, "mismatches": 1, "first_difference": element, "worst_error": element}
    whole = {"label": 3, "block": None, "occurrence": 0, "dtype_a": "float32", "dtype_b": "float32"}
    assert result == found | {
        **{
            "schema": 1,
            "equal": False,
            "complete": True,
            "warnings": [],
            "atol": 0,
            "rtol": 0,
            "unpaired": [],
        },
        "blocks": [{"label": 3, "block": block, "elements": 24, "mismatches": block} for block in (0, 1)],
        "tensors": [found | whole | {"shape": [6, 8], "tiles": 2, "grid": [2, 1]}],
    }


@pytest.mark.parametrize(("atol", "rtol"), [(0, 0), (0.01, 0), (0, 0.02), (0.003, 0.01), (1, 1)])
def test_tolerances_are_numpys(atol, rtol):
    random = np.random.default_rng(3)
    b = random.normal(size=20_000)
    a = b + random.normal(0, 0.01, b.size)
    a[:5], b[:5] = [np.nan, np.nan, np.inf, np.inf, 1], [np.nan, 1, np.inf, -np.inf, np.inf]
    result = compare(tiled("run", [a]), saved("b.npy", b), f"--atol={atol}", f"--rtol={rtol}", status=1)
    assert result["mismatches"] == np.count_nonzero(~np.isclose(a, b, rtol, atol, equal_nan=True))
    assert pick(result["first_difference"], "index", "a", "abs_error") == (1, "nan", "inf")


def test_large_integers_are_compared_exactly():
    a, b = np.array([2**63 - 1], "int64"), np.array([2**63], "uint64")
    result = compare(saved("a.npy", a), saved("b.npy", b), status=1)
    assert pick(result["worst_error"], "a", "b", "abs_error") == (2**63 - 1, 2**63, 1)


PARTS = np.split(WHOLE.ravel(), 6)
GRID = [tile for rows in np.split(WHOLE, 3) for tile in np.split(rows, 2, axis=1)]


@pytest.mark.parametrize(
    ("tiles", "each", "options"),
    [
        (PARTS, 3, []),
        (np.split(WHOLE.ravel(), [20, 40]), 1, []),
        (PARTS[0::2] + PARTS[1::2], 3, ["--tile-order", "occurrence"]),
        (GRID, 1, []),
        (np.split(WHOLE, 4, axis=1), 2, []),
        ([part.reshape(2, 4) for part in PARTS], 1, ["--flat-tiles"]),
    ],
    ids=["loop", "short tail", "grid-stride", "grid", "columns", "flat"],
)
def test_tiles_are_joined(tiles, each, options):
    run = tiled("run", tiles, each)
    assert compare(run, saved("same.npy", WHOLE), *options, status=0)["elements"] == 48
    result = compare(saved("other.npy", changed(WHOLE, (3, 6), 9)), run, *options, status=1)
    assert result["mismatches"] == 1
    assert pick(result["first_difference"], "coordinates", "a", "b") == ([3, 6], 39, 30)


def test_a_second_launch_is_named_and_can_be_chosen():
    top, bottom = np.split(WHOLE, 2)
    run, reference = tiled("run", [top, top + 1, bottom, bottom + 1], 2), saved("z.npy", WHOLE)
    result = compare(run, reference, status=1)
    assert (result["mismatches"], [alone["occurrence"] for alone in result["unpaired"]]) == (0, [1, 1])
    compare(run, reference, "--occurrence", "0", status=0)
    compare(run, saved("occurrence_1.npy", WHOLE + 1), status=0)


def test_saved_tensors_pair_with_their_dump():
    run = steps("run", WHOLE[:3], WHOLE[3:])
    show(run, "--npy", "saved")
    assert (
        len(compare(run, "saved", status=0)["tensors"])
        == len(compare("saved", "saved", status=0)["tensors"])
        == 6
    )
    assert compare(run, "saved/label_20_block_1_occurrence_0.npy", status=0)["elements"] == 8


def test_whatever_has_no_partner_is_listed():
    run = steps("run", WHOLE[:2], WHOLE[3:5])
    for name in ("label_30", "label_5", "notes"):
        saved(f"golden/{name}.npy", WHOLE[[0, 3]])
    result = compare(run, "golden", status=1)
    assert (result["elements"], result["first_difference"]) == (16, None)
    unpaired = [pick(alone, "side", "label", "block") for alone in result["unpaired"]]
    assert unpaired == [("B", None, None), ("B", 5, None), ("A", 20, 0), ("A", 20, 1)]
    assert "only in A: label 20, block 1" in kernscope("dump", "compare", run, "golden", status=1).stdout


def test_a_raw_file_may_have_a_dumps_magic_among_its_values():
    values = WHOLE.astype("float16")
    values.view("uint16")[1, 0] = 0xAE86
    run, golden = tiled("run", np.split(values, 2)), save("golden.bin", values.tobytes())
    assert compare(run, golden, "--dtype", "float16", status=0)["tensors"][0]["shape"] == [48]
    assert compare(run, golden, "--dtype", "FP16", "--shape", "(6, 8)", status=0)["tensors"][0]["grid"] == [
        2,
        1,
    ]


def test_a_raw_file_may_start_like_a_configuration():
    run = save_run("run", [tensor(0, np.frombuffer(b"{abc", "int8"))])
    assert compare(run, save("golden.bin", b"{abc"), "--dtype", "int8", status=0)["elements"] == 4


@pytest.mark.parametrize("array", [np.asfortranarray(WHOLE), WHOLE.astype(">f8"), WHOLE.astype("int8")[None]])
def test_any_layout_and_type_that_numpy_saves(array):
    assert compare(tiled("run", [WHOLE]), saved("z.npy", array), status=0)["elements"] == 48


def test_bfloat16_that_numpy_saved_as_bytes():
    halves = WHOLE.view("uint16")[:, 1::2].copy()
    run, reference = save_run("run", [tensor(0, halves, code=BFLOAT16)]), saved("z.npy", halves.view("V2"))
    assert "--dtype" in kernscope("dump", "compare", run, reference, status=1).stderr
    compare(reference, saved("wide.npy", WHOLE), "--dtype", "bfloat16", status=0)


@pytest.mark.parametrize(
    ("records", "reason"),
    [
        ([tensor(0, WHOLE[:2]), tensor(0, WHOLE[2:4], block=1)], "is 32 (in 2 tiles) in A and 48 in B"),
        ([tensor(0, WHOLE.reshape(8, 6))], "the shape is [8, 6] in A and [6, 8] in B"),
        ([tensor(0, WHOLE, code=99)], "data type is unknown"),
    ],
)
def test_tensors_that_cannot_be_compared_differ(records, reason):
    result = compare(save_run("run", records), saved("z.npy", WHOLE), status=1)
    assert reason in result["first_difference"]["reason"]


@pytest.mark.parametrize(
    ("arguments", "status", "complaint"),
    [
        ("z.npy", 1, "Give one --label; the other side has 20, 30"),
        ("raw.bin", 1, "raw.bin: it is neither a dump nor a .npy file; if it is raw data, give its --dtype"),
        ("raw.bin --dtype int32 --shape 3x3", 1, "it has 192 bytes, but int32 of shape [3, 3] takes 36"),
        ("cut.npy", 1, "cut.npy: its shape needs 192 bytes of data, and it has 190"),
        ("complex.npy", 1, "its type <c8 is not supported"),
        ("twins", 1, "both stand for label 30"),
        ("run --label 4", 1, "no tensor to compare"),
        ("run --atol nan", 2, "a number of 0 or more"),
        ("raw.bin --dtype real", 2, "the types are float32, float16"),
    ],
)
def test_refusals(arguments, status, complaint):
    steps("run", WHOLE[:2])
    for name in ("z.npy", "twins/30.npy", "twins/label_30.npy"):
        saved(name, WHOLE)
    saved("complex.npy", WHOLE.astype("complex64"))
    save("raw.bin", WHOLE.tobytes())
    save("cut.npy", Path("z.npy").read_bytes()[:-2])
    assert complaint in kernscope("dump", "compare", "run", *arguments.split(), status=status).stderr
