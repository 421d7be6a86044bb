"""How soon a capture is readable after its program exits, and how large it is."""

import os
import select
import statistics
import time

from bench import Bench
from machine import BenchError
from worker import TIMEOUT_S, Worker

LAUNCHES = 200_000
REPEATS = 3
MOST_SECONDS = 0.2


def storm_and_exit(worker: Worker) -> tuple[float, float]:
    """Seconds from the last kernel to the program's exit, and from there to its tracer's."""
    worker.await_ready()
    exits = [os.pidfd_open(pid) for pid in (worker.pid, worker.process.pid)]
    try:
        worker.ask(f"storm {LAUNCHES}")
        moments = [time.monotonic()]
        worker.quit()
        for descriptor in exits:
            if not select.select([descriptor], [], [], TIMEOUT_S)[0]:
                raise BenchError(f"{worker.name} still runs after {TIMEOUT_S} s")
            moments.append(time.monotonic())
    finally:
        for descriptor in exits:
            os.close(descriptor)
    worker.await_end()
    return moments[1] - moments[0], moments[2] - moments[1]


def measure_closing(bench: Bench) -> None:
    print(f"\nafter {LAUNCHES:,} launches (the floor once; kernscope, median of {REPEATS})")
    # The floor shows whether kernscope has merely moved the wait into the program's exit.
    for configuration in [bench.floor, *bench.kernscopes]:
        with bench.surviving_failure_of(configuration):
            runs, recordings = [], []
            for _ in range(1 if configuration == bench.floor else REPEATS):
                with bench.start(configuration) as worker:
                    runs.append(storm_and_exit(worker))
                    if configuration != bench.floor:
                        recordings.append(worker.recording(LAUNCHES))
            exiting, closing = (statistics.median(column) for column in zip(*runs, strict=True))
            print(
                f"  {worker.name:20} the program exits in {exiting:.3f} s, its tracer {closing:.3f} s later"
            )
            if recordings:
                bench.add_figure("program's exit to record's", worker.name, closing, MOST_SECONDS, "s")
                bench.add_size("storm", worker.name, recordings[-1])
