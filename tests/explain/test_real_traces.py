"""Explanations of other profilers' traces, against figures taken from the files themselves."""

import gzip
import json
from collections import Counter
from decimal import Decimal

import pytest

from foreign.inputs import PUBLIC_TRACES, public
from support.capture import Report
from support.commands import kernscope

TABLES = "devices,idle,waits,steps,ranks,kernels,shapes,copies,calls,ranges,operators,lines,marks"


def read(path):
    return json.loads(gzip.decompress(path.read_bytes()), parse_float=Decimal)


def of_category(trace, *categories):
    return [event for event in trace["traceEvents"] if event.get("cat") in categories]


@pytest.mark.parametrize("name", PUBLIC_TRACES)
def test_the_parts_add_up_and_the_overview_fits_a_screen(name):
    report = Report(public(name))
    for device in report.devices:
        assert sum(device["idle"].values()) == device["span_ns"] - device["busy_ns"]
        assert device["exposed_comm_ns"] == device["comm_ns"] - device["overlap_ns"]
    assert sum(row["idle_ns"] for row in report.idle["host_activities"]) == report.idle["host_ns"]
    assert sum(row["idle_ns"] for row in report.idle["waits"]) <= report.idle["total_ns"]
    by_shape = Counter()
    for shape in report.kernel_shapes:
        by_shape[shape["name"]] += shape["sum_ns"]
    assert by_shape == report.by_name("kernels", "sum_ns")
    assert all(finding["cost_ns"] <= finding["of_ns"] for finding in report.findings)
    assert len(kernscope("report", public(name)).stdout.splitlines()) <= 50
    assert "DEVICES" in kernscope("report", public(name), "--show", TABLES).stdout


def test_steps_and_operators_agree_with_the_profilers_own_links():
    [path] = public("kineto-a100-ddp").iterdir()
    trace, report = read(path), Report(path)
    marked = [event for event in of_category(trace, "user_annotation") if "ProfilerStep#" in event["name"]]
    [steps] = report.steps
    assert [step["duration_ns"] for step in steps["instances"]] == [step["dur"] * 1000 for step in marked]

    # PyTorch links a kernel to its operator by an id, which the join by time does not use.
    operators = {event["args"]["External id"]: event["name"] for event in of_category(trace, "cpu_op")}
    expected = Counter()
    for work in of_category(trace, "kernel", "gpu_memcpy", "gpu_memset"):
        expected[operators.get(work["args"]["External id"])] += work["dur"] * 1000
    del expected[None]
    assert +Counter(report.by_name("operators", "self_device_ns")) == expected


def test_the_steps_that_are_inferred_are_those_that_were_marked(tmp_path):
    [path] = public("kineto-a100-ddp").iterdir()
    unmarked = tmp_path / "unmarked.json"
    unmarked.write_bytes(gzip.decompress(path.read_bytes()).replace(b"ProfilerStep#", b"Anything#"))
    [steps] = Report(unmarked).steps
    assert (steps["source"], steps["count"], steps["kernels"]) == ("inferred", 3, 900)


def test_the_backward_pass_is_charged_to_the_line_that_called_it():
    report = Report(public("kineto-mi300x-resnet"))
    line = report.source_lines[0]
    assert line["name"] == "train_ddp.py(82): train_step"
    assert line["self_device_ns"] == sum(operator["self_device_ns"] for operator in report.operators)


def test_a_graphs_replay_is_charged_to_its_line_and_is_not_cut_into_steps():
    report = Report(public("kineto-mi300x-sglang-graph"))
    busiest = max(report.source_lines, key=lambda line: line["self_device_ns"])
    assert busiest["name"].endswith("cuda_graph_runner.py(1333): replay")
    assert report.steps == []


def test_a_shifted_clock_is_found_and_changes_no_verdict(tmp_path):
    shift_us = 250_000
    for rank in range(8):
        trace = json.loads(
            gzip.decompress(public(f"kineto-v100-dlrm-8rank/rank-{rank}.json.gz").read_bytes())
        )
        for event in trace["traceEvents"]:
            event["ts"] += shift_us if rank == 3 else 0
        (tmp_path / f"{rank}.json").write_text(json.dumps(trace))
    collectives = Report(tmp_path).collectives
    assert (collectives["matched"], collectives["straggler"]["rank"]) == (8, 7)
    for clock in collectives["clocks"]:
        planted_ns = shift_us * 1000 if clock["name"] == "rank 3" else 0
        assert abs(clock["offset_ns"] - planted_ns) <= clock["error_ns"] < 20_000
    assert len(collectives["clocks"]) == 7


@pytest.mark.parametrize("name", ["ascend-1rank", "ascend-2rank"])
def test_ascends_idle_time_is_explained_though_its_clocks_disagree(name):
    report = json.loads(kernscope("report", "--json", public(name)).stdout)
    assert report["idle"]["unknown_ns"] < report["idle"]["total_ns"] / 5
    [step] = [row for row in report["ranges"] if row["name"].startswith("ProfilerStep#")]
    assert step["device_ns"] >= sum(row["sum_ns"] for row in report["kernels"])


def test_a_line_that_runs_in_several_ranges_has_one_row_of_idle_time():
    text = kernscope("report", "--show", "idle", public("ascend-2rank")).stdout
    assert sum(row.startswith("main.py(375): train") for row in text.splitlines()) == 1
