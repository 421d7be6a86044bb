"""Long kernels, healthy and hung, in programs/long_kernel.cu."""

import contextlib
import os
import signal
import time

from case import ALONE, gpu_case
from expectations import (
    by_name,
    copy_totals,
    expect_ends_before_next_wait,
    expect_nothing_lost,
    expect_work_follows_its_call,
)
from tables import named, read_table

# Spinners slow every other process down, so these cases have a turn of their own.
HANGS = "hangs"
HANG_MS = 6000
# A capture must hold what finished more than 1 s earlier.
SETTLE_S = 1.6
# The driver's times include starting and retiring a kernel; the kernel's own do not.
LAUNCH_SLACK_NS = 50_000
# Work read from behind a running kernel may be placed early by its launch's latency.
PLACEMENT_SLACK_NS = 250_000
# The host's clock and the GPU's run at slightly different rates.
DRIFT = 200e-6
COPIES = {"HtoD": (1, 65_536), "memset": (1, 65_536)}


def finished_meanwhile(shape):
    return {"before": 1000, "beside": 20} | ({"earlier_node": 3} if shape == "graph" else {})


def expect_true_times(case, shape):
    facts = case.record(case.program("long_kernel.cu"), shape, 3000, 100).facts()
    case.equal("the second stream finished while the spinner ran", facts["still_spinning"], 1)
    report = case.report()
    expect_nothing_lost(case, report)
    counts = finished_meanwhile(shape) | {"spinner": 1, "behind": 10}
    case.equal("kernel counts", by_name(report["kernels"]), counts)
    case.equal("copies (count, bytes)", copy_totals(report), COPIES)

    kernels = read_table(case.capture, "kernels")
    expect_work_follows_its_call(case)
    expect_ends_before_next_wait(case, named(kernels, "beside"))
    timed = named(kernels, "spinner") + named(kernels, "beside")
    own_times = facts["device_times"]
    errors = []
    for kernel, (start, end) in zip(timed, own_times, strict=True):
        for what, recorded, own in [
            ("duration", kernel.end_ns - kernel.start_ns, end - start),
            ("start after the spinner's", kernel.start_ns - timed[0].start_ns, start - own_times[0][0]),
        ]:
            errors.append((abs(recorded - own), kernel.name, what, own))
    slack = {"duration": LAUNCH_SLACK_NS, "start after the spinner's": PLACEMENT_SLACK_NS}
    case.none(
        "times unlike the kernel's own reading (error ns, kernel, figure, own ns)",
        (error for error in errors if error[0] > slack[error[2]] + DRIFT * abs(error[3])),
    )
    case.note(f"largest difference from a kernel's own reading: {max(errors)}")
    case.none(
        "kernels behind the spinner that start before it ends",
        (
            kernel
            for kernel in named(kernels, "behind")
            if kernel.start_ns < timed[0].end_ns - LAUNCH_SLACK_NS
        ),
    )


@gpu_case(turn=ALONE)
def healthy_long_kernel(case):
    expect_true_times(case, "stream")


@gpu_case(turn=ALONE)
def healthy_long_kernel_in_graph(case):
    expect_true_times(case, "graph")


def start_hanging(case, shape):
    recorder = case.start_recording(case.program("long_kernel.cu"), shape, HANG_MS, 0)
    case.equal("the second stream finished while the spinner ran", recorder.await_fact("still_spinning"), 1)
    time.sleep(SETTLE_S)
    return recorder, recorder.facts()["pid"]


def expect_hang_is_shown(case, recorder, pid, shape):
    report = case.report()
    case.none("the spinner ended too soon for the test", recorder.facts().get("device_times", []))
    case.equal("complete", report["complete"], False)
    case.equal("finished kernels", by_name(report["kernels"]), finished_meanwhile(shape))
    case.equal("finished copies (count, bytes)", copy_totals(report), COPIES)
    unfinished = [(launch["name"], launch["pid"]) for launch in report["unfinished"]]
    if shape == "stream":
        case.equal("unfinished launches", unfinished, [("spinner", pid)] + [("behind", pid)] * 10)
    else:
        names_it = unfinished and "spinner" in unfinished[0][0] and unfinished[0][1] == pid
        case.expect("the oldest unfinished launch", names_it, ("spinner", pid), unfinished)
    beside_ns = by_name(report["kernels"], "min_ns").get("beside")
    case.between("ns of the shortest 1 ms kernel on the second stream", beside_ns, 990_000, 100_000_000)
    return report


def kill_program(case, shape):
    recorder, pid = start_hanging(case, shape)
    os.kill(pid, signal.SIGKILL)
    case.finish(recorder, status=128 + signal.SIGKILL)
    expect_hang_is_shown(case, recorder, pid, shape)
    screen = case.run(case.kernscope, "report", case.capture).stdout
    case.expect("the report's screen", "spinner" in screen, "the spinner's name", screen)


def kill_both(case, shape):
    recorder, pid = start_hanging(case, shape)
    recorder.kill_group()
    # In case the program has a process group of its own.
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)
    case.finish(recorder, status=-signal.SIGKILL)
    expect_hang_is_shown(case, recorder, pid, shape)


@gpu_case(turn=HANGS)
def program_killed(case):
    kill_program(case, "stream")


@gpu_case(turn=HANGS)
def program_killed_in_graph(case):
    kill_program(case, "graph")


@gpu_case(turn=HANGS)
def both_killed(case):
    kill_both(case, "stream")


@gpu_case(turn=HANGS)
def both_killed_in_graph(case):
    kill_both(case, "graph")


@gpu_case(turn=HANGS)
def read_while_hung(case):
    recorder, pid = start_hanging(case, "stream")
    expect_hang_is_shown(case, recorder, pid, "stream")
    case.finish(recorder)
    report = case.report()
    expect_nothing_lost(case, report)
    counts = finished_meanwhile("stream") | {"spinner": 1, "behind": 10}
    case.equal("kernel counts once the spinner has ended", by_name(report["kernels"]), counts)
