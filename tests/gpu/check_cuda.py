"""Exact answers for programs/known_work.cu."""

import re
from collections import Counter

from case import ALONE, gpu_case, with_cupti_12
from expectations import (
    by_name,
    copy_totals,
    expect_ends_before_next_wait,
    expect_nothing_lost,
    expect_work_follows_its_call,
)
from tables import launch_shape, named, range_path, read_table

KERNELS = {
    "shaped": 5,
    "void demo::scaled<float, 3>(float*)": 1,
    "extended": 3,
    "cooperative": 2,
    "on_stream": 200,
    "on_thread": 100 + 101 + 102 + 103,
    "in_graph": 7 * 10,
    "in_outer": 4,
    "in_inner": 6,
    "in_domain": 3,
    "waited_for": 100,
}
COPY_BYTES = {
    "HtoD": [30_000, 1_000_000, 256 * 10, *[100_000] * 7],
    "DtoH": [20_000, 250_000],
    "DtoD": [500_000],
    "memset": [4096, 65_536],
}
# By what the driver's names start with: they go on with a version, or a mark for per-thread streams.
WAITS = {"cuStreamSynchronize": 4 + 1 + 1 + 100, "cuEventSynchronize": 1, "cuCtxSynchronize": 1}


def record_known_work(case, flags=(), options=(), env=None):
    facts = case.record(case.program("known_work.cu", *flags), options=options, env=env).facts()
    case.equal("the program ran to its end", facts.get("done"), 1)
    report = case.report()
    expect_nothing_lost(case, report)
    case.equal("kernel counts", by_name(report["kernels"]), KERNELS)
    totals = {kind: (len(sizes), sum(sizes)) for kind, sizes in COPY_BYTES.items()}
    case.equal("copies and sets (count, bytes)", copy_totals(report), totals)
    return facts, report


def expect_waits(case, report):
    calls = by_name(report["calls"])
    got = {wait: sum(n for name, n in calls.items() if name.startswith(wait)) for wait in WAITS}
    if not case.equal("waits", got, WAITS):
        case.note(f"calls: {calls}")


def expect_launch_shapes(case, facts, kernels):
    shapes = {
        "shaped": {"grid": (3, 2, 5), "block": (8, 4, 2)},
        "extended": {"grid": (6, 1, 1), "block": (96, 1, 1)},
        "cooperative": {"grid": (4, 1, 1), "block": (64, 1, 1)},
        "in_graph": {"grid": (1, 1, 1), "block": (32, 1, 1)},
    }
    for name, shape in shapes.items():
        case.none(f"{name} not of {shape}", (k for k in named(kernels, name) if launch_shape(k) != shape))
    case.equal(
        "(registers, shared bytes) of shaped, against cudaFuncGetAttributes",
        {(kernel.registers, kernel.shared_bytes) for kernel in named(kernels, "shaped")},
        {(facts["registers"], facts["static_shared_bytes"] + 2048)},
    )


def expect_streams_and_threads(case, facts, kernels, default_streams):
    per_stream = Counter(kernel.stream for kernel in named(kernels, "on_stream"))
    case.equal("on_stream kernels on each stream", list(per_stream.values()), [50] * 4)
    threaded = named(kernels, "on_thread")
    case.equal("streams of on_thread", len({kernel.stream for kernel in threaded}), default_streams)
    case.equal(
        "on_thread kernels by (thread, ranges)",
        Counter((kernel.thread, range_path(kernel.ranges)) for kernel in threaded),
        {(facts[f"thread {i}"], (f"thread {i}",)): 100 + i for i in range(4)},
    )


def expect_graph_nodes(case, kernels):
    replayed = named(kernels, "in_graph")
    case.equal(
        "kernels of each graph launch", list(Counter(k.correlation for k in replayed).values()), [10] * 7
    )
    case.equal("replays of each graph node", list(Counter(k.graph_node for k in replayed).values()), [7] * 10)


def expect_allocations(case, facts):
    calls = read_table(case.capture, "calls")
    sizes = {
        facts["device_address"]: 3_000_000,
        facts["pinned_address"]: 2_000_000,
        facts["pooled_address"]: 1_000_000,
    }
    allocated = [(call.address, call.bytes) for call in calls if call.kind == "allocate"]
    case.equal("allocations (address, bytes)", allocated, list(sizes.items()))
    case.equal("addresses freed", [call.address for call in calls if call.kind == "free"], list(sizes)[::-1])


def expect_every_detail(case, facts, report, default_streams):
    case.equal("warnings", report["warnings"], [])
    operations = sum(map(len, COPY_BYTES.values()))
    case.equal(
        "devices (pid, name, kernels, memory operations)",
        [(d["pid"], d["name"], d["kernels"], d["memory_ops"]) for d in report["devices"]],
        [(facts["pid"], facts["device_name"], sum(KERNELS.values()), operations)],
    )
    expect_waits(case, report)
    case.none(
        "runtime calls by default", (c["name"] for c in report["calls"] if c["name"].startswith("cuda"))
    )

    kernels = read_table(case.capture, "kernels")
    case.equal("kernel counts in Parquet", Counter(kernel.name for kernel in kernels), KERNELS)
    case.equal(
        "copies and sets in Parquet",
        Counter((copy.name, copy.bytes) for copy in read_table(case.capture, "copies")),
        Counter((kind, size) for kind, sizes in COPY_BYTES.items() for size in sizes),
    )
    expect_launch_shapes(case, facts, kernels)
    expect_streams_and_threads(case, facts, kernels, default_streams)
    expect_graph_nodes(case, kernels)
    expect_allocations(case, facts)
    expect_work_follows_its_call(case)
    expect_ends_before_next_wait(case, named(kernels, "waited_for"))


# Alone, because waiting for a time slice would hide an error between the clocks.
@gpu_case(turn=ALONE)
def known_work(case):
    expect_every_detail(case, *record_known_work(case), default_streams=1)


@gpu_case()
def per_thread_default_stream(case):
    """Reaches the driver through other entry points."""
    facts, report = record_known_work(case, flags=["--default-stream=per-thread"])
    expect_every_detail(case, facts, report, default_streams=4)


@gpu_case()
def ranges(case):
    _, report = record_known_work(case)
    counts = {"outer": 1, "inner": 3, "registered": 1, "started": 1, "capturing": 1, "replaying": 1}
    counts |= {f"thread {i}": 1 for i in range(4)}
    reported = by_name(report["ranges"])
    case.equal("range counts", {name: reported.get(name) for name in counts}, counts)

    kernel_ns = Counter(by_name(report["kernels"], "sum_ns"))
    device_ns = Counter(by_name(report["ranges"], "device_ns"))
    charges = {
        "outer": kernel_ns["in_outer"] + kernel_ns["in_inner"],
        "inner": kernel_ns["in_inner"],
        "registered": kernel_ns["in_domain"],
        "started": 0,
    }
    case.equal("device ns charged to ranges", {name: device_ns[name] for name in charges}, charges)
    threads_ns = sum(device_ns[f"thread {i}"] for i in range(4))
    case.equal("device ns charged to the threads' ranges", threads_ns, kernel_ns["on_thread"])

    copies = read_table(case.capture, "copies")
    graph_ns = kernel_ns["in_graph"] + sum(c.end_ns - c.start_ns for c in copies if c.bytes == 100_000)
    case.equal("device ns charged to replaying", device_ns["replaying"], graph_ns)
    kernels = read_table(case.capture, "kernels")
    paths = {
        "in_outer": {(("outer",), ())},
        "in_inner": {(("outer", "inner"), ())},
        "in_graph": {(("replaying",), ("capturing",))},
        "waited_for": {((), ())},
    }
    got = {
        name: {(range_path(k.ranges), range_path(k.captured_ranges)) for k in named(kernels, name)}
        for name in paths
    }
    case.equal("(ranges, captured ranges) of kernels", got, paths)
    rows = {row.name: (row.kind, row.domain) for row in read_table(case.capture, "ranges")}
    kinds = {"mark": ("mark", None), "started": ("process", None), "registered": ("thread", "library")}
    case.equal("(kind, domain) of ranges", {name: rows.get(name) for name in kinds}, kinds)


def time_inside_calls(calls):
    """The length of the union of each thread's calls, added up. `calls` is ordered by start."""
    total, covered_until = 0, {}
    for call in calls:
        start = max(call.start_ns, covered_until.get(call.thread, call.start_ns))
        total += max(0, call.end_ns - start)
        covered_until[call.thread] = max(start, call.end_ns)
    return total


@gpu_case()
def api_all(case):
    _, report = record_known_work(case, options=["--api", "all"])
    expect_waits(case, report)
    calls = by_name(report["calls"])
    runtime = {"cudaMalloc": 1, "cudaGraphLaunch": 7, "cudaStreamSynchronize": WAITS["cuStreamSynchronize"]}
    case.equal("runtime calls", {name: calls.get(name) for name in runtime}, runtime)
    case.expect("other driver calls", "cuStreamCreate" in calls, "cuStreamCreate among them", sorted(calls))
    case.equal(
        "ns in all calls, against the time that threads spent inside any call",
        sum(call["sum_ns"] for call in report["calls"]),
        time_inside_calls(read_table(case.capture, "calls")),
    )
    expect_work_follows_its_call(case)


@gpu_case()
def cupti_12(case):
    facts, _ = record_known_work(case, env=with_cupti_12())
    kernels = read_table(case.capture, "kernels")
    expect_launch_shapes(case, facts, kernels)
    expect_streams_and_threads(case, facts, kernels, default_streams=1)
    expect_graph_nodes(case, kernels)
    expect_work_follows_its_call(case)


@gpu_case()
def report_and_export(case):
    record_known_work(case)
    screen = case.run(case.kernscope, "report", case.capture).stdout
    case.expect("the report's screen", "on_thread" in screen, "the commonest kernel, on_thread", screen)
    trace = case.folder / "run.pftrace"
    case.run(case.kernscope, "export", case.capture, "--format", "perfetto", "-o", trace)
    # Packets may be compressed, so only the framing is sure: each is field 1 of a protobuf message.
    exported = trace.read_bytes()
    case.equal("the Perfetto trace's first byte", exported[:1], b"\x0a")
    case.expect(
        "the Perfetto trace's size", len(exported) > sum(KERNELS.values()), "a byte a kernel", len(exported)
    )


@gpu_case()
def doctor(case):
    said = case.run(case.kernscope, "doctor").stdout
    case.note(f"doctor says:\n{said}")
    for subject in ("CUDA", "CUPTI"):
        case.expect("doctor's findings", re.search(subject, said), f"a line on {subject}", said)
