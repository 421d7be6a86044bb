"""Switching on and off, hundreds of times, under programs that check their own results."""

import bisect
from collections import Counter, defaultdict

from case import IMPORT_TIMEOUT_S, gpu_case, python_program, with_cupti_12
from expectations import expect_nothing_lost
from tables import named, range_path, read_table

# Each pause is long enough for the activity to go off.
SCHEDULE = ("--every", "100ms", "--for", "25ms")
SECONDS = "5"
MS = 10**6


def expect_whole_windows(case, *command, options=SCHEDULE, graph_nodes=10, fewest_windows=20, env=None):
    recorder = case.start_recording(*command, options=options, env=env)
    case.equal("wrong results", recorder.await_fact("wrong", IMPORT_TIMEOUT_S), 0)
    case.finish(recorder)
    report = case.report()
    expect_nothing_lost(case, report)
    windows = max((process["windows"] or [] for process in report["processes"]), key=len)
    case.between("windows", len(windows), fewest_windows, 1000)

    kernels, calls = read_table(case.capture, "kernels"), read_table(case.capture, "calls")
    counts = Counter(kernel.correlation for kernel in kernels)
    launches = uncaptured(case, [call for call in calls if call.kind == "launch"])
    case.between("launches", len(launches), fewest_windows, 10**7)
    case.none(
        "launches without just their kernels",
        (c for c in launches if counts[c.correlation] != (graph_nodes if "Graph" in c.name else 1)),
    )
    ids = Counter(call.correlation for call in launches)
    case.none("correlation ids that launches share", (id for id, count in ids.items() if count > 1))
    case.none("kernels without a call, amid others", missed_calls(kernels, launches, windows))
    case.none(
        "graphs' kernels without the range that captured them",
        (k for k in kernels if k.graph and range_path(k.captured_ranges) != ("capturing",)),
    )
    case.none("calls that never returned", (call for call in calls if call.open))
    case.none("calls that failed", (call for call in calls if call.error and call.kind != "other"))
    case.note(f"{len(windows)} windows, {len(launches):,} launches, {len(kernels):,} kernels")


def uncaptured(case, launches):
    captures = named(read_table(case.capture, "ranges"), "capturing")
    # A range is cut at its window's end, which a call that saw the window open may just miss.
    spans = {(r.thread, ms) for r in captures for ms in range(r.start_ns // MS, r.end_ns // MS + 2)}
    return [c for c in launches if "Graph" in c.name or (c.thread, c.start_ns // MS) not in spans]


def missed_calls(kernels, launches, windows):
    """Work from before a window has no call. So on each stream it comes before the window's own."""
    starts = [window["start_ns"] for window in windows]
    window_of = {call.correlation: bisect.bisect(starts, call.start_ns) for call in launches}
    latest, since = {}, defaultdict(list)
    for kernel in kernels:
        if kernel.correlation is None:
            since[kernel.stream].append(kernel)
        elif window := window_of.get(kernel.correlation):
            between = since.pop(kernel.stream, [])
            yield from between if latest.get(kernel.stream) == window else []
            latest[kernel.stream] = window


def restless(case, scenes, seconds=SECONDS):
    return case.program("restless.cu"), seconds, *scenes.split()


@gpu_case()
def threads_graphs_and_forks(case):
    expect_whole_windows(case, *restless(case, "launches launches launches replays captures forks"))


@gpu_case()
def cupti_12(case):
    command = restless(case, "launches launches launches replays captures")
    expect_whole_windows(case, *command, env=with_cupti_12())


@gpu_case()
def every_call(case):
    command = restless(case, "launches launches replays captures")
    expect_whole_windows(case, *command, options=(*SCHEDULE, "--api", "all"))


@gpu_case()
def a_global_capture_is_open(case):
    expect_whole_windows(case, *restless(case, "captures"))


@gpu_case()
def kernels_outlast_the_window_and_wait_for_the_host(case):
    expect_whole_windows(case, *restless(case, "handshakes launches"))


@gpu_case()
def exit_while_switching(case):
    """These pauses end at about the moment when the activity goes off."""
    for every_ms in (50, 65, 80):
        options = ("--force", "--every", f"{every_ms}ms", "--for", "25ms")
        command = restless(case, "launches device_waits replays", "1")
        expect_whole_windows(case, *command, options=options, fewest_windows=3)


@gpu_case(slow=True, needs=["torch"])
def pytorch_with_graphs_and_threads(case):
    expect_whole_windows(case, *python_program("restless_torch.py"), SECONDS, graph_nodes=1)
