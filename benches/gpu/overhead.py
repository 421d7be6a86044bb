"""How much tracing slows a program down.

A host's speed drifts by a tenth within seconds. So each configuration has one long-lived process, all
take short turns in shuffled order on the same cores, and turns are compared within their round.
Processes differ too, by where their memory lies, so the rounds are spread over several sets of them.
"""

import contextlib
import math
import random
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from bench import Bench
from configurations import CONTROL, IN_PROCESS_PEERS, UNTRACED, Configuration, Role, nsys
from machine import HERE, BenchError
from worker import Recording, Worker

WARM_UP_ROUNDS = 2


@dataclass(frozen=True)
class Workload:
    name: str
    # How many kernels or steps make a turn.
    size: int
    unit: str
    unit_ns: int
    # The target: at most `limit` times the configuration named `base`.
    base: str
    limit: float


# A turn takes 50 to 150 ms, and fills at least one of the floor's buffers.
LAUNCH_WORKLOADS = {
    name: Workload(name, kernels, "us a kernel", 1000, "floor", 1.05)
    for name, kernels in [("storm", 20_000), ("threads", 20_000), ("graph", 40_000)]
}
TRAINING = Workload("training", 4, "ms a step", 1_000_000, "untraced", 1.10)
TRAINING_WORKER = [sys.executable, str(HERE / "training_worker.py")]

# Nanoseconds, by workload and configuration, then by round.
Turns = dict[tuple[Workload, str], dict[int, int]]


def measure_launches(bench: Bench, names: Sequence[str]) -> None:
    peers = [nsys()] if bench.with_peers else []
    compare(bench, [LAUNCH_WORKLOADS[name] for name in names], peers, [str(bench.launch_worker)])


def measure_training(bench: Bench) -> None:
    peers = [*IN_PROCESS_PEERS, nsys()] if bench.with_peers else []
    recordings = compare(bench, [TRAINING], peers, TRAINING_WORKER)
    for name, recording in recordings.items():
        bench.add_size("training", name, recording)


def compare(
    bench: Bench, workloads: list[Workload], peers: list[Configuration], command: list[str]
) -> dict[str, Recording]:
    """Returns what each kernscope configuration recorded in the last set."""
    all_turns, recordings = play(bench, workloads, peers, command)
    for workload, turns in zip(workloads, all_turns, strict=True):
        base = workload.base
        for name in (each.name for each in bench.kernscopes if each.name in turns):
            ratio = statistics.median(taken / turns[base][number] for number, taken in turns[name].items())
            bench.add_figure(f"time, {workload.name}", name, ratio, workload.limit, f"x {base}")
    return recordings


def play(
    bench: Bench, workloads: list[Workload], others: list[Configuration], command: list[str]
) -> tuple[list[dict[str, dict[int, int]]], dict[str, Recording]]:
    """Prints the times. Returns each workload's turns, and the last set's recordings, by configuration."""
    began = time.monotonic()

    def progress(text: str) -> None:
        print(f"[{time.monotonic() - began:3.0f} s] {text}")

    configurations = [UNTRACED, CONTROL, bench.floor, *bench.kernscopes, *others]
    turns: Turns = {}
    recordings = {}
    rounds = math.ceil(bench.turns / bench.sets)
    for first in range(0, rounds * bench.sets, rounds):
        with contextlib.ExitStack() as stack:
            progress(f"starting {len(configurations)} workers")
            workers = [stack.enter_context(bench.start(each, command)) for each in configurations]
            workers = those_that_manage(bench, workers, Worker.await_ready)
            progress(f"playing {rounds} rounds")
            for _ in range(WARM_UP_ROUNDS):
                workers = play_round(bench, workers, workloads, {}, 0)
            for number in range(first, first + rounds):
                workers = play_round(bench, workers, workloads, turns, number)
            progress("ending the workers")
            workers = those_that_manage(bench, workers, Worker.quit)
            workers = those_that_manage(bench, workers, Worker.await_end)
            recordings = check_counts(bench, workers)
        configurations = [worker.configuration for worker in workers]
        sets_done = first // rounds + 1
        if sets_done < bench.sets and (time.monotonic() - began) * (1 + 1 / sets_done) > bench.seconds:
            progress(f"stopping after {sets_done} sets, since another would not fit")
            break
    all_turns = [{each.name: turns[workload, each.name] for each in configurations} for workload in workloads]
    for workload, its_turns in zip(workloads, all_turns, strict=True):
        present(bench, workload, its_turns)
    return all_turns, recordings


def those_that_manage(bench: Bench, workers: list[Worker], action: Callable[[Worker], None]) -> list[Worker]:
    """Has all workers do something that is not timed, at once."""
    survivors = []
    with ThreadPoolExecutor(max(len(workers), 1)) as pool:
        for worker, outcome in [(worker, pool.submit(action, worker)) for worker in workers]:
            with bench.surviving_failure_of(worker.configuration):
                outcome.result()
                survivors.append(worker)
    return survivors


def play_round(
    bench: Bench, workers: list[Worker], workloads: list[Workload], turns: Turns, number: int
) -> list[Worker]:
    """Returns the workers that are still there afterwards."""
    for workload in workloads:
        survivors = set()
        for worker in random.sample(workers, len(workers)):
            with bench.surviving_failure_of(worker.configuration):
                taken = worker.ask(f"{workload.name} {workload.size}")
                turns.setdefault((workload, worker.name), {})[number] = taken
                survivors.add(worker)
        workers = [worker for worker in workers if worker in survivors]
    return workers


def check_counts(bench: Bench, workers: list[Worker]) -> dict[str, Recording]:
    floor = next((worker for worker in workers if worker.configuration.role == Role.FLOOR), None)
    if floor is None:
        raise BenchError("without the floor, counts cannot be checked")
    # The launch worker knows its count. The training worker does not, and the floor's must serve.
    kernels = floor.last_answer or floor.floor_count()
    if not kernels or floor.floor_count() != kernels:
        raise BenchError(f"the floor counted {floor.floor_count():,} kernels of {kernels:,}")
    recordings = {}
    for worker in workers:
        if worker.configuration.role == Role.KERNSCOPE:
            with bench.surviving_failure_of(worker.configuration):
                recordings[worker.name] = worker.recording(kernels)
                recorded = recordings[worker.name].kernels
                bench.results.shares.setdefault(worker.name, []).append(recorded / kernels)
                print(f"{worker.name} recorded {recorded:,} of {kernels:,} kernels")
    return recordings


def present(bench: Bench, workload: Workload, turns: dict[str, dict[int, int]]) -> None:
    def ratios(name: str, base: str) -> list[float]:
        return [taken / turns[base][number] for number, taken in turns[name].items()]

    if UNTRACED.name not in turns:
        raise BenchError("without an untraced run, there is nothing to compare with")
    bench.results.turns[workload.name] = {name: list(taken.values()) for name, taken in turns.items()}
    base = workload.base
    heading = f"{workload.name}, {len(turns[base])} turns"
    print(f"\n{heading:22} {workload.unit:>11}  x untraced  x floor   x {base}: quartiles, mean")
    for name, taken in turns.items():
        each = statistics.median(taken.values()) / workload.size / workload.unit_ns
        to_untraced, to_floor = (statistics.median(ratios(name, other)) for other in ("untraced", "floor"))
        low, _, high = statistics.quantiles(ratios(name, base), method="inclusive")
        # A median hides rare stalls, such as a periodic flush; the mean shows them.
        mean = sum(taken.values()) / sum(turns[base].values())
        print(
            f"  {name:20} {each:11.3f} {to_untraced:11.3f} {to_floor:8.3f}   {low:.3f} {high:.3f}, {mean:.3f}"
        )
