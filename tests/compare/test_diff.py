"""`kernscope diff` on traces whose times are known. `benches/noise.py` measures it on real runs."""

import gzip
import json
import re
from decimal import Decimal
from pathlib import Path

import pytest

from compare.traces import HOSTILE_NAMES, training
from foreign.inputs import public
from support.commands import kernscope
from support.programs import puppet

KERNELS = {"gemm": 600_000, "softmax": 300_000, "relu": 100_000}
SLOW_RELU = {**KERNELS, "relu": 120_000}


def diff(*arguments, status=0):
    return json.loads(kernscope("diff", *arguments, "--json", status=status).stdout)


def changes(result, *kinds):
    rows = [row for row in result["rows"] if row["kind"] in kinds]
    return [(row["name"], row["verdict"]) for row in rows if row["verdict"] not in ("same", "unclear")]


@pytest.fixture
def base():
    return training("base.json", KERNELS)


def test_the_gate_fails_only_past_its_limit(base):
    new = training("new.json", SLOW_RELU)
    assert not diff(base, new)["failed"]
    assert not diff(base, new, "--fail-above", "25%")["failed"]
    assert not diff(new, base, "--fail-above", "5%")["failed"]
    [row] = [row for row in diff(base, new, "--fail-above", "5%", status=1)["rows"] if row["failed"]]
    expected = {
        "name": "relu",
        "base_ns": 100_000,
        "new_ns": 120_000,
        "effect_ns": 20_000,
        "change_percent": 20,
    }
    assert row.items() >= expected.items()
    text = kernscope("diff", base, new, "--fail-above", "5%", status=1).stdout
    assert text.splitlines()[-1] == "FAILED: relu is 20.0% slower, past the limit of 5%."


def test_changes_are_ranked_by_effect(base):
    new = training("new.json", {"gemm": 400_000, "relu": 120_000, "fused": 250_000})
    assert changes(diff(base, new, "--fail-above", "30%"), "kernel") == [
        ("softmax", "vanished"),
        ("fused", "appeared"),
        ("gemm", "faster"),
        ("relu", "slower"),
    ]


def test_a_longer_run_is_not_a_slower_one(base):
    result = diff(base, training("new.json", KERNELS, steps=50), "--fail-above", "5%")
    assert (result["per_step"], result["base"][0]["steps"], result["new"][0]["steps"]) == (True, 20, 50)
    assert result["conclusive"]
    assert {row["verdict"] for row in result["rows"] if row["kind"] != "idle"} == {"same"}


def test_a_host_that_dawdles_shows_as_idle_time_and_longer_steps(base):
    result = diff(base, training("new.json", KERNELS, pause=300_000), "--fail-above", "5%", status=1)
    assert {row["kind"] for row in result["rows"] if row["failed"]} == {"step", "idle"}
    assert changes(result, "kernel", "device_time") == []


def test_a_folder_is_several_runs_unless_it_holds_ranks():
    for index in range(3):
        training(f"runs/{index}.json", KERNELS)
        training(f"ranks/{index}.json", KERNELS, rank=index)
        for run in range(2):
            training(f"jobs/{run}/{index}.json", KERNELS, rank=index)
    counts = [len(diff(folder, folder)["base"]) for folder in ("runs", "ranks", "jobs")]
    assert counts == [3, 1, 2]
    listed = diff("--base", "runs/0.json", "runs/1.json", "./runs/1.json", "--new", "runs")
    assert (len(listed["base"]), len(listed["new"])) == (2, 1)


def test_runs_that_disagree_say_that_they_cannot_tell():
    for index, (before, after) in enumerate([(80, 130), (100, 90), (130, 120)]):
        training(f"base/{index}.json", {**KERNELS, "relu": before * 1000})
        training(f"new/{index}.json", {**KERNELS, "relu": after * 1000})
    assert not diff("base", "new", "--fail-above", "5%")["conclusive"]
    text = kernscope("diff", "base", "new", "--fail-above", "5%").stdout
    assert "cannot tell change from noise" in text
    assert re.search(r"relu +\+20.0% +unclear", text)


def test_folders_of_real_recordings(record):
    for run in range(2):
        record(puppet("launch alpha 30 finish"), output=f"base/{run}.kscope")
        record(puppet("launch beta 30 finish"), output=f"new/{run}.kscope")
    result = diff("base", "new")
    assert (len(result["base"]), len(result["new"])) == (2, 2)
    assert dict(changes(result, "kernel")) == {"alpha": "vanished", "beta": "appeared"}


def test_a_kernel_slowed_in_a_real_trace_is_found():
    [source] = public("kineto-mi300x-resnet").glob("*.json.gz")
    assert {row["effect_ns"] for row in diff(source, source, "--fail-above", "0%")["rows"]} == {0}
    trace = json.loads(gzip.decompress(source.read_bytes()), parse_float=Decimal)
    kernels = [event for event in trace["traceEvents"] if event.get("cat") == "kernel"]
    report = json.loads(kernscope("report", source, "--json").stdout)
    name = next(row["name"] for row in report["kernels"] if row["count"] > 8)
    for kernel in kernels:
        if kernel["name"] == name:
            kernel["dur"] *= Decimal("1.2")
    Path("slow.json").write_text(json.dumps(trace, default=str))
    result = diff(source, "slow.json", "--fail-above", "5%", status=1)
    assert changes(result, "kernel") == [(name, "slower")]


def test_a_window_applies_to_each_run_and_must_hold_work(base):
    new = training("new.json", KERNELS, steps=40)
    assert {run["steps"] for side in ("base", "new") for run in diff(base, new, "--to", "5.03ms")[side]} == {
        5
    }
    failure = kernscope("diff", new, base, "--from", "30ms", "--fail-above", "5%", status=1)
    assert "base.json has no device work" in failure.stderr


def test_names_stay_text_in_markdown_and_on_a_terminal():
    base = training("base.json", dict.fromkeys(HOSTILE_NAMES, 100_000))
    new = training("new.json", dict.fromkeys(HOSTILE_NAMES, 200_000))
    assert "\x1b" not in kernscope("diff", base, new, "--top", "99").stdout
    page = kernscope("diff", base, new, "--top", "99", "--markdown", "--fail-above", "5%", status=1).stdout
    assert page.startswith("**FAILED: `")
    assert "| `` a\\|b `c` <img src=x> @all `` | +100% |" in page
    table = [line for line in page.splitlines() if line.startswith("|")]
    assert {len(re.findall(r"(?<!\\)\|", line)) for line in table} == {9}


@pytest.mark.parametrize(
    "arguments",
    ["", "a", "a b c", "a b --fail-above 0.05", "a b --fail-above=-1%", "--base a", "a b --base a --new b"],
)
def test_usage_errors(arguments):
    kernscope("diff", *arguments.split(), status=2)
