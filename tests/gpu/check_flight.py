"""The windows that `record --keep-last` keeps: on a hang, a crash and a slow step."""

import json
import os
import signal
import time

from case import ALONE, gpu_case, standing_by
from check_hangs import HANG_MS, HANGS, SETTLE_S, finished_meanwhile
from expectations import by_name, expect_nothing_lost


def kept_window(case, reason):
    """The report of the first window kept for `reason`, and the sentence that says why."""
    windows = sorted(case.capture.glob("kept/*"))
    case.equal("reasons of the kept windows", {window.name.split("-")[1] for window in windows}, {reason})
    report = json.loads(case.run(case.kernscope, "report", windows[0], "--json").stdout)
    why = report["whole_run"]["kept"][0]["text"]
    case.note(why)
    return report, why


def expect_hang_is_kept(case, shape):
    options = ["--keep-last", "1s", "--hang-after", "1500ms"]
    case.record(case.program("long_kernel.cu"), shape, HANG_MS, 0, options=options)
    window, why = kept_window(case, "hang")
    case.expect("why it was kept", "spinner" in why, "the spinner's name", why)
    finished = by_name(window["whole_run"]["kernels"])
    case.equal("kernels that finished before the hang", finished, finished_meanwhile(shape))
    # Beside other spinners, the first kernels may be more than the window's 1 s older than the last.
    case.between("the last kernels that the window holds", by_name(window["kernels"]).get("beside"), 1, 20)
    oldest = [launch["name"] for launch in window["unfinished"][:1]]
    case.expect("the oldest unfinished launch", oldest and "spinner" in oldest[0], "spinner", oldest)
    report = case.report()
    expect_nothing_lost(case, report)
    counts = finished_meanwhile(shape) | {"spinner": 1, "behind": 10}
    case.equal("kernels of the whole run", by_name(report["whole_run"]["kernels"]), counts)


@gpu_case(turn=HANGS)
def hang(case):
    expect_hang_is_kept(case, "stream")


@gpu_case(turn=HANGS)
def hang_in_graph(case):
    expect_hang_is_kept(case, "graph")


@gpu_case(turn=HANGS)
def crash(case):
    command = case.program("long_kernel.cu"), "stream", HANG_MS, 0
    recorder = case.start_recording(*command, options=["--keep-last", "10s"])
    recorder.await_fact("still_spinning")
    time.sleep(SETTLE_S)
    os.kill(recorder.facts()["pid"], signal.SIGKILL)
    case.finish(recorder, status=128 + signal.SIGKILL)
    window, why = kept_window(case, "crash")
    case.expect("why it was kept", "signal 9" in why, "the signal", why)
    case.equal("finished kernels", by_name(window["kernels"]), finished_meanwhile("stream"))


@gpu_case(turn=ALONE, needs=["torch"], prepares=True)
def slow_pytorch_step(case):
    options = ["--keep-last", "1s", "--slow-step", "10"]
    recorder = case.start_recording(*standing_by("slow_step.py"), options=options)
    case.await_turn(recorder)
    facts = case.play(recorder).facts()
    window, why = kept_window(case, "slow_step")
    case.expect("why it was kept", f"#{facts['slow']} took" in why, f"step {facts['slow']}", why)
    longest = max(window["kernels"], key=lambda kernel: kernel["max_ns"])["name"]
    case.expect("the window's longest kernel", "spin_kernel" in longest, "spin_kernel", longest)
    report = case.report()
    expect_nothing_lost(case, report)
    marks = [sum(by_name(part["marks"]).values()) for part in (report, report["whole_run"])]
    # PyTorch's exit may fill the window.
    case.between("steps still held", marks[0], 0, facts["steps"] - 1)
    case.equal("steps of the whole run", marks[1], facts["steps"])
