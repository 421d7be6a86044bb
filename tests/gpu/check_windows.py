"""Recording a part of the run, with programs/on_request.cu."""

import time

from case import gpu_case
from expectations import by_name, expect_nothing_lost, expect_work_follows_its_call
from tables import named, range_path, read_table

BOTH_WINDOWS = {"first_window": 100, "second_window": 200}


class Session:
    def __init__(self, case, *options):
        self._case = case
        self._recorder = case.start_recording(case.program("on_request.cu"), options=options)
        self._recorder.await_fact("ready")
        self._requests = 0

    def ask(self, *requests):
        for request in requests:
            self._requests += 1
            self._recorder.send(request)
            self._recorder.await_fact(f"answer {self._requests}")

    def switch(self, verb):
        """No pause follows: once the command returns, the program must be recorded, or not."""
        self._case.run(self._case.kernscope, verb, self._case.capture)

    def expect_only(self, kernels):
        case = self._case
        case.finish(self._recorder)
        report = case.report()
        expect_nothing_lost(case, report)
        case.equal("kernel counts", by_name(report["kernels"]), kernels)
        case.equal("ranges from paused time", by_name(report["ranges"]).get("unwanted range"), None)
        return report


@gpu_case()
def start_and_stop(case):
    session = Session(case, "--start-paused")
    session.ask("unwanted")
    session.switch("start")
    session.ask("first_window")
    session.switch("stop")
    session.ask("unwanted")
    time.sleep(1)
    session.switch("start")
    session.ask("second_window")
    session.switch("stop")
    session.ask("unwanted")
    report = session.expect_only(BOTH_WINDOWS)

    expect_work_follows_its_call(case)
    kernels = read_table(case.capture, "kernels")
    extent_ns = kernels[-1].end_ns - kernels[0].start_ns
    case.between("span_ns, without the pause of 1 s", report["devices"][0]["span_ns"], 1, extent_ns - 10**9)


@gpu_case()
def start_for_a_time(case):
    session = Session(case, "--start-paused")
    session.ask("unwanted")
    timed = case.start(case.kernscope, "start", case.capture, "--for", "4s")
    began = time.monotonic()
    time.sleep(1)
    session.ask("first_window")
    case.between("seconds into the window that the work ended", time.monotonic() - began, 0, 4)
    time.sleep(max(0, began + 5 - time.monotonic()))
    case.finish(timed)
    session.ask("unwanted")
    session.expect_only({"first_window": 100})


@gpu_case()
def cuda_profiler_range(case):
    session = Session(case, "--capture-range", "cuda-profiler")
    session.ask("unwanted", "profiler_start", "first_window", "profiler_stop")
    session.ask("unwanted", "profiler_start", "second_window", "profiler_stop", "unwanted")
    session.expect_only(BOTH_WINDOWS)
    expect_work_follows_its_call(case)


@gpu_case()
def graph_captured_while_paused(case):
    session = Session(case, "--start-paused")
    session.ask("capture", "replay")
    session.switch("start")
    session.ask("replay", "replay", "replay")
    session.switch("stop")
    session.ask("replay")
    session.expect_only({"in_graph": 30})
    kernels = named(read_table(case.capture, "kernels"), "in_graph")
    case.equal(
        "(ranges, captured ranges) of the replayed kernels",
        {(range_path(kernel.ranges), range_path(kernel.captured_ranges)) for kernel in kernels},
        {(("replaying",), ("capturing",))},
    )
