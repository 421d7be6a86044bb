"""How much PC sampling and periodic counters slow a training step, beside a bare CUPTI that samples alike.

The sampling hardware serves one process at a time, so the samplers cannot take turns with each other.
Each takes turns with the same untraced process instead, and their ratios to it are compared. A plain
recording takes turns too: kernscope traces while it samples, and the floors do not.
"""

import contextlib
import math
import random
import statistics
import sys
import time
from dataclasses import replace
from pathlib import Path

import configurations
import machine
from bench import Bench
from configurations import UNTRACED, Configuration, Role
from machine import HERE, BenchError
from overhead import TRAINING, WARM_UP_ROUNDS, those_that_manage
from worker import Worker

TARGET = 1.15
# However late it is.
FEWEST_ROUNDS = 5
COUNTERS = "dram__bytes_read.sum,dram__bytes_write.sum,sm__cycles_active.avg"
# By name: record's options, the floor's environment, and where the report has the results.
MODES = {
    "PC sampling": ("--pc-sampling", {}, "hot_instructions"),
    "PM sampling": (
        f"--sample-counters {COUNTERS} --sample-interval 1ms",
        {"FLOOR_COUNTERS": COUNTERS},
        "readings",
    ),
}
COMMAND = [sys.executable, str(HERE / "training_worker.py"), "--late"]


def pair_for(mode: str, floor_library: Path, dist: Path) -> tuple[Configuration, Configuration]:
    options, environment, _ = MODES[mode]
    floor = configurations.floor(floor_library)
    floor = replace(floor, name=f"{mode}, floor", environment=floor.environment | environment)
    return floor, configurations.kernscope(f"'{mode}, kernscope' {options}", dist)


def take_turns(worker: Worker, controls: list[Worker], rounds: int, deadline: float) -> list[dict[str, int]]:
    """Has `worker` start CUDA, train and end. Gives each round's times, by name."""
    worker.ask("start")
    times: list[dict[str, int]] = []
    while len(times) < WARM_UP_ROUNDS + (
        rounds if time.monotonic() < deadline else min(rounds, FEWEST_ROUNDS)
    ):
        players = random.sample([worker, *controls], len(controls) + 1)
        times.append({each.name: each.ask(f"training {TRAINING.size}") for each in players})
    worker.quit()
    if worker.configuration.role == Role.FLOOR:
        # It never stops sampling, so the hardware is free only once the driver has cleaned up.
        worker.await_end()
    else:
        worker.await_program_s_end()
    return times[WARM_UP_ROUNDS:]


def check_results(worker: Worker, mode: str) -> None:
    worker.await_end()
    if worker.configuration.role == Role.FLOOR:
        if not worker.floor_count():
            raise BenchError(f"{worker.name} saw no sample")
        return
    report = worker.report()
    if not report[MODES[mode][2]] or report["lost_records"] or not report["complete"]:
        raise BenchError(f"{worker.name} has no samples, or lost some: {report['warnings']}")


def present(ratios: dict[str, list[float]]) -> None:
    print(f"\n{'training':26} turns  x untraced: median, quartiles, mean")
    for name, each in ratios.items():
        if len(each) > 1:
            low, middle, high = statistics.quantiles(each, method="inclusive")
            print(
                f"  {name:24} {len(each):5}  {middle:.3f}, {low:.3f} {high:.3f}, {statistics.mean(each):.3f}"
            )


def measure_sampling(bench: Bench) -> None:
    began = time.monotonic()
    deadline = began + bench.seconds

    def progress(text: str) -> None:
        print(f"[{time.monotonic() - began:3.0f} s] {text}")

    library = machine.build_floor(bench.work, "sampling_floor")
    pairs = {mode: pair_for(mode, library, bench.dist) for mode in MODES}
    order = [
        (mode, each)
        for n in range(bench.sets)
        for mode in MODES
        for each in pairs[mode][:: -1 if n % 2 else 1]
    ]
    plain = configurations.kernscope("record", bench.dist)
    ratios: dict[str, list[float]] = {each.name: [] for _, each in order} | {plain.name: []}

    def figure(mode: str) -> float | None:
        floor, ours = (ratios[each.name] for each in pairs[mode])
        return statistics.median(ours) / statistics.median(floor) if floor and ours else None

    with contextlib.ExitStack() as stack:
        progress(f"starting {len(order) + 2} workers")
        controls = [stack.enter_context(bench.start(each, COMMAND)) for each in (UNTRACED, plain)]
        modes = {stack.enter_context(bench.start(each, COMMAND)): mode for mode, each in order}
        for control in controls:
            control.await_ready()
            control.ask("start")
        workers, played = those_that_manage(bench, list(modes), Worker.await_ready), []
        progress("taking turns")
        for place, worker in enumerate(workers):
            now = time.monotonic()
            if now > deadline and ratios[worker.name]:
                break
            with bench.surviving_failure_of(worker.configuration):
                its_deadline = now + (deadline - now) / (len(workers) - place)
                times = take_turns(worker, controls, math.ceil(bench.turns / bench.sets), its_deadline)
                own = [each[worker.name] / each[UNTRACED.name] for each in times]
                ratios[plain.name] += [each[plain.name] / each[UNTRACED.name] for each in times]
                ratios[worker.name] += own
                played.append(worker)
                so_far = f"; {ratio:.3f}x floor so far" if (ratio := figure(modes[worker])) else ""
                progress(f"{worker.name}: {statistics.median(own):.3f}x untraced in {len(own)} turns{so_far}")
        those_that_manage(bench, played, lambda worker: check_results(worker, modes[worker]))
    present(ratios)
    for mode in MODES:
        if ratio := figure(mode):
            bench.add_figure(f"time, training with {mode}", "kernscope", ratio, TARGET, "x floor")
