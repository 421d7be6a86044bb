"""Every figure that an independent script, or the vendor, gives for the public traces."""

import gzip
import json
from collections import Counter

import pytest

from foreign.inputs import ASCEND, EXACT, KINETO, PUBLIC_TRACES, WORK, public, query, report, work
from support.commands import kernscope

# The vendor adds up its figures in floating point.
VENDOR_PRECISION_NS = 1000


def expected():
    return json.loads(public("expected.json").read_text())["sets"]


def test_no_set_is_left_out():
    assert sorted(expected()) == PUBLIC_TRACES


@pytest.mark.parametrize("name", EXACT)
def test_exact_figures(name):
    found, devices = report(public(name)), expected()[name]["exact"]
    assert (found["complete"], found["warnings"]) == (True, [])
    assert work(found) == [{key: device[key] for key in WORK} for device in devices]
    assert [device["rank"] or 0 for device in found["devices"]] == [it.get("rank", 0) for it in devices]

    sql = "SELECT process, name, sum(duration_ns), count(*) FROM kernels GROUP BY 1, 2 ORDER BY 1, 3 DESC"
    by_process = {}
    for process, *kernel in query(sql, public(name)):
        by_process.setdefault(process, []).append(dict(zip(("name", "sum_ns", "count"), kernel, strict=True)))
    for kernels, device in zip(by_process.values(), devices, strict=True):
        # Kernels with equal totals may come in any order.
        assert [kernel["sum_ns"] for kernel in kernels[:3]] == [kernel["sum_ns"] for kernel in device["top"]]
        assert [kernel for kernel in device["top"] if kernel not in kernels] == []


@pytest.mark.parametrize("name", KINETO)
def test_every_pytorch_event_arrives(name):
    files = [json.loads(gzip.decompress(path.read_bytes())) for path in sorted(public(name).glob("*.gz"))]
    assert [len(file["traceEvents"]) for file in files] == [it["events"] for it in expected()[name]["exact"]]
    given = Counter(event.get("cat") for file in files for event in file["traceEvents"])
    sql = "SELECT kind, count(*) FROM ranges GROUP BY 1 UNION SELECT 'call', count(*) FROM calls"
    assert Counter(dict(query(sql, public(name)))) == Counter(
        operator=given["cpu_op"],
        frame=given["python_function"],
        thread=given["user_annotation"],
        call=given["cuda_runtime"] + given["cuda_driver"],
    )


@pytest.mark.parametrize("name", ASCEND)
def test_ascends_own_figures(name):
    found, ranks = report(public(name)), expected()[name]["vendor"]
    assert (found["complete"], found["warnings"]) == (True, [])
    # To Ascend a copy is free time, and the trace runs from its first kernel to its last.
    sql = "SELECT max(start_ns + duration_ns) - min(start_ns) FROM kernels GROUP BY process ORDER BY process"
    for device, (span,), rank in zip(found["devices"], query(sql, public(name)), ranks, strict=True):
        exposed = device["comm_ns"] - device["overlap_ns"]
        ours = {
            "Computing": device["compute_ns"],
            "Communication": device["comm_ns"],
            "Communication(Not Overlapped)": exposed,
            "Free": span - device["compute_ns"] - exposed,
        }
        theirs = {key: 1000 * rank["overlap_analysis_sum_us"].get(key, 0) for key in ours}
        assert ours == pytest.approx(theirs, abs=VENDOR_PRECISION_NS)
        assert device["rank"] == rank.get("rank")

    # A launch of no length stands for an arrow, and not for a slice.
    calls = "SELECT process FROM calls WHERE name != 'Node@launch' OR duration_ns > 0"
    on_host = f"SELECT process FROM ranges UNION ALL {calls}"
    sql = f"SELECT count(*) FROM ({on_host}) GROUP BY process"
    slices = [rank["complete_events_by_process"] for rank in ranks]
    assert query(sql, public(name)) == [(counts["Python"] + counts["CANN"],) for counts in slices]


@pytest.mark.parametrize(
    "name", ["kineto-a100-event-sync", "kineto-mi300x-sglang-graph", "ascend-2rank", "nsys-h100-2gpu"]
)
def test_a_trace_gives_the_same_report_as_a_capture(name):
    kernscope("export", public(name), "--format", "parquet", "-o", "copy.kscope")
    assert report("copy.kscope") == report(public(name))
