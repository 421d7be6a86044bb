"""Expectations that several cases share."""

import bisect
import re

from tables import read_table


def by_name(rows, key="count"):
    """One column of a list in `report --json`."""
    return {row["name"]: row[key] for row in rows}


def copy_totals(report):
    return {row["name"]: (row["count"], row["bytes"]) for row in report["copies"]}


def expect_nothing_lost(case, report):
    got = {key: report[key] for key in ("complete", "lost_records", "unfinished")}
    case.equal("completeness", got, {"complete": True, "lost_records": 0, "unfinished": []})


def expect_warning(case, report, pattern):
    found = any(re.search(pattern, warning, re.IGNORECASE) for warning in report["warnings"])
    case.expect("warnings", found, f"one that matches /{pattern}/", report["warnings"])


def expect_work_follows_its_call(case):
    """Every kernel, copy and set has a call on the thread that it names, and starts after that began."""
    calls = {}
    for call in read_table(case.capture, "calls"):
        if call.correlation is not None:
            calls.setdefault((call.process, call.correlation), []).append(call)
    work = read_table(case.capture, "kernels") + read_table(case.capture, "copies")
    case.expect("device operations in the tables", work, "some", "none")
    case.none("work with no call", (op for op in work if (op.process, op.correlation) not in calls))
    pairs = [(op, call) for op in work for call in calls.get((op.process, op.correlation), [])]
    case.none("work that starts before its call", (p for p in pairs if p[0].start_ns < p[1].start_ns))
    case.none("work on another thread than its call", (p for p in pairs if p[0].thread != p[1].thread))
    case.none("work that takes no time", (op for op in work if op.end_ns <= op.start_ns))


def expect_ends_before_next_wait(case, kernels):
    """For kernels whose thread waited for them straight after the launch."""
    calls = read_table(case.capture, "calls")
    launched = {call.correlation: call.start_ns for call in calls}
    waits = [call for call in calls if call.kind == "wait"]
    starts = [wait.start_ns for wait in waits]
    leads, margins = [], []
    for kernel in kernels:
        following = bisect.bisect(starts, launched.get(kernel.correlation, float("inf")))
        if following < len(waits):
            leads.append(kernel.start_ns - launched[kernel.correlation])
            margins.append(waits[following].end_ns - kernel.end_ns)
    case.equal("kernels with a call, and a wait after it", len(margins), len(kernels))
    case.none("ns by which kernels end after their wait returned", sorted(-m for m in margins if m < 0)[::-1])
    if margins:
        case.note(f"least ns from call to kernel: {min(leads)}; from kernel to wait's return: {min(margins)}")
