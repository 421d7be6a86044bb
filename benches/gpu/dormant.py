"""What a job pays while it is paused, and when it records a short window at intervals.

The schedule runs by the clock, so its windows and their switching fall into the turns at random. A median
would hide them: those figures compare the sums of all turns.
"""

import dataclasses
import math
import statistics

import configurations
from bench import Bench
from configurations import CONTROL, STOPPED_PEER, UNTRACED, Configuration, Role
from overhead import LAUNCH_WORKLOADS, TRAINING, TRAINING_WORKER, play

DORMANT, SCHEDULED, STOPPED_FLOOR = "dormant", "on for 5%", "floor, disabled"
# Each way's options, and the share of the kernels that it may record. A short period makes switching count.
WAYS = {DORMANT: ("--start-paused", (0, 0)), SCHEDULED: ("--every 1s --for 50ms", (0.02, 0.10))}
MOST_OVERALL = 1.03
MOST_OF_THE_STOPPED_FLOOR = 1.02


def contenders(bench: Bench) -> list[Configuration]:
    environment = bench.floor.environment | {"FLOOR_STOPS": "1"}
    return [
        Configuration(STOPPED_FLOOR, Role.STOPPED_FLOOR, environment=environment),
        *(
            dataclasses.replace(configurations.kernscope(f"'{name}' {options}", bench.dist), pauses=True)
            for name, (options, _) in WAYS.items()
        ),
    ]


def check_shares(bench: Bench) -> None:
    for name, (_, (least, most)) in WAYS.items():
        share = statistics.mean(bench.results.shares.pop(name, [math.nan]))
        print(f"{name} recorded {share:.1%} of the kernels")
        if not least <= share <= most:
            bench.results.add_error(f"{name} must record {least:.0%} to {most:.0%}; try more --turns")


def measure_dormant_training(bench: Bench) -> None:
    bench = dataclasses.replace(bench, kernscopes=[])
    peers = [STOPPED_PEER] if bench.with_peers else []
    workload = dataclasses.replace(TRAINING, name="dormant")
    (by_round,), _ = play(bench, [workload], [*contenders(bench), *peers], TRAINING_WORKER)
    check_shares(bench)
    turns = {name: list(taken.values()) for name, taken in by_round.items()}
    if not turns.keys() >= {CONTROL.name, DORMANT, SCHEDULED, STOPPED_FLOOR}:
        return

    pairs = list(zip(turns[UNTRACED.name], turns[CONTROL.name], strict=True))
    untraced = [statistics.mean(pair) for pair in pairs]
    spread = statistics.median(max(pair) / min(pair) for pair in pairs)
    dormant = statistics.median(taken / base for taken, base in zip(turns[DORMANT], untraced, strict=True))
    bench.add_figure("time, training", DORMANT, dormant, round(spread, 3), "x untraced")
    for name, total, limit in [
        (UNTRACED.name, sum(untraced), MOST_OVERALL),
        (STOPPED_FLOOR, sum(turns[STOPPED_FLOOR]), MOST_OF_THE_STOPPED_FLOOR),
    ]:
        bench.add_figure("time, training", SCHEDULED, sum(turns[SCHEDULED]) / total, limit, f"x {name}")


def measure_dormant_launches(bench: Bench) -> None:
    """These have no targets. They show costs that are too small to see in a training step."""
    bench = dataclasses.replace(bench, kernscopes=[])
    workloads = [
        dataclasses.replace(LAUNCH_WORKLOADS[name], base=UNTRACED.name) for name in ("storm", "graph")
    ]
    saved = dict(bench.results.turns)
    play(bench, workloads, contenders(bench), [str(bench.launch_worker)])
    check_shares(bench)
    # The worker knows its workloads by these names, under which other turns may have been saved.
    ours = {f"dormant {each.name}": bench.results.turns[each.name] for each in workloads}
    bench.results.turns = saved | ours
