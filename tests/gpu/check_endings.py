"""Programs that do not end tidily, in programs/endings.cu."""

from collections import Counter

from case import gpu_case
from expectations import by_name, expect_nothing_lost


def expect_accounted_for(case, report, last_launches):
    """The last launches may have times, be listed as unfinished or be counted as lost, but not vanish."""
    finished = Counter(by_name(report["kernels"]))
    unfinished = Counter(launch["name"] for launch in report["unfinished"])
    case.note(f"finished: {dict(finished)}; unfinished: {dict(unfinished)}")
    case.equal("kernels that finished well before the end", finished["finished"], 100)
    launched, seen = Counter({"finished": 100} | last_launches), finished + unfinished
    case.equal("launches reported twice, or never made", dict(seen - launched), {})
    case.equal(
        "lost_records, against the launches not reported", report["lost_records"], (launched - seen).total()
    )


@gpu_case()
def exit_with_work_in_flight(case):
    case.record(case.program("endings.cu"), "in_flight", status=7)
    report = case.report()
    expect_accounted_for(case, report, {"spinner": 1, "late": 10})
    if spinner_ns := by_name(report["kernels"], "sum_ns").get("spinner"):
        case.between("ns of the 300 ms spinner", spinner_ns, 299_000_000, 2_000_000_000)


@gpu_case()
def exit_without_handlers(case):
    case.record(case.program("endings.cu"), "_exit", status=3)
    expect_accounted_for(case, case.report(), {"late": 10})


@gpu_case()
def fork_after_cuda_started(case):
    facts = case.record(case.program("endings.cu"), "fork").facts()
    case.equal("what the program said", facts, {"finished": 100, "exiting_child": 0, "execing_child": 0})
    report = case.report()
    expect_nothing_lost(case, report)
    case.equal("kernel counts", by_name(report["kernels"]), {"finished": 200, "late": 10})
    case.equal("kernels of each process", sorted(d["kernels"] for d in report["devices"]), [100, 110])
    case.equal("range counts", by_name(report["ranges"]), {"in child": 1})
