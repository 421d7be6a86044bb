"""Measures kernscope on an NVIDIA GPU against its targets, beside the floor and other tracers.

  storm, threads, graph   empty kernels: from one thread, from four, and as replays of a 200-node graph
  training                a step of examples/pytorch/train.py, and the size of its capture
  python                  that step with --torch-ops, --stacks and --python-sampling, against torch.profiler
  sampling                that step with PC sampling and with periodic counters, against their floors
  dormant                 that step in a job that is paused, and in one that records 5% of the time
  dormant-launches        the same for empty kernels and graphs
  closing                 from the program's exit to record's, and the size of a storm's capture
  memory                  peaks at 1 and 10 million kernels
  messages                2^20 messages from one kernel, against printf
  counters                counters for each launch, at one pass and at eight, against ncu
  sessions                ROCProfiler sessions of timestamps and of counters, against record
  finalizing              what cuptiFinalize does to programs. It crashes some, so it runs only if named

Ends with 1 if a target is not met or a record was lost. With $OUT set, leaves gpu-bench.json there,
which holds the time of every turn.
"""

import argparse
import math
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import configurations
import machine
from attribution import measure_attribution
from bench import Bench
from closing import measure_closing
from counters import measure_counters
from dormant import measure_dormant_launches, measure_dormant_training
from finalizing import try_finalizing
from memory import measure_memory
from messages import measure_messages
from overhead import LAUNCH_WORKLOADS, measure_launches, measure_training
from results import Results
from sampling import measure_sampling
from sessions import measure_sessions

OTHERS: dict[str, Callable[[Bench], None]] = {
    "training": measure_training,
    "python": measure_attribution,
    "sampling": measure_sampling,
    "dormant": measure_dormant_training,
    "dormant-launches": measure_dormant_launches,
    "closing": measure_closing,
    "memory": measure_memory,
    "messages": measure_messages,
    "counters": measure_counters,
    "sessions": measure_sessions,
    "finalizing": try_finalizing,
}
NAMES = [*LAUNCH_WORKLOADS, *OTHERS]
RESERVED = {"untraced", "untraced again", "floor", "nsys", "torch.profiler", "Proton"}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="benches/gpu/run", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="benchmarks to run (default: all)")
    add("--turns", type=int, default=30, help="timed turns for each configuration (default: 30)")
    add("--sets", type=int, default=2, help="sets of fresh processes that share the turns (default: 2)")
    add("--seconds", type=float, default=math.inf, help="time in which a benchmark should take its turns")
    add("--no-peers", action="store_true", help="leave out torch.profiler, Proton and nsys")
    add("--dist", type=Path, default=machine.HERE.parents[1] / "target/dist", help="the build to measure")
    add(
        "--variant",
        action="append",
        default=[],
        metavar="'NAME [dist=FOLDER] [VARIABLE=VALUE]... [RECORD OPTION]...'",
        help="another way to run kernscope, measured beside the first; may be repeated",
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"no benchmark is named {', '.join(sorted(unknown))}; choose from {', '.join(NAMES)}")
    if arguments.turns < 2 or arguments.sets < 1:
        parser.error("--turns must be at least 2, and --sets at least 1")
    try:
        descriptions = ["kernscope", *arguments.variant]
        arguments.kernscopes = [configurations.kernscope(each, arguments.dist) for each in descriptions]
    except ValueError as error:
        parser.error(str(error))
    if len({each.name for each in arguments.kernscopes} - RESERVED) != len(descriptions):
        parser.error("each variant needs a name of its own")
    return arguments


def run_benchmarks(bench: Bench, names: list[str]) -> None:
    chosen = {name: measure for name, measure in OTHERS.items() if name in names}
    if launches := [name for name in LAUNCH_WORKLOADS if name in names]:
        chosen = {", ".join(launches): lambda bench: measure_launches(bench, launches), **chosen}
    for name, measure in chosen.items():
        began = time.monotonic()
        try:
            measure(bench)
        except machine.BenchError as error:
            bench.results.add_error(f"{name}: {error}")
        print(f"({name}: {time.monotonic() - began:.0f} s)")
        # After each, so that a run cut short keeps what it has.
        if out := os.environ.get("OUT"):
            bench.results.save(Path(out, "gpu-bench.json"))


def main() -> int:
    arguments = parse_arguments()
    measured_cpus, other_cpus = machine.split_cores()
    # Recorders inherit this.
    os.sched_setaffinity(0, other_cpus)
    results = Results(f"{machine.describe_gpu()}; programs on CPUs {sorted(measured_cpus)}")
    print(results.machine)
    with tempfile.TemporaryDirectory(prefix="kernscope-bench-") as work:
        bench = Bench(
            work=Path(work),
            dist=arguments.dist.resolve(),
            cpus=measured_cpus,
            kernscopes=arguments.kernscopes,
            with_peers=not arguments.no_peers,
            turns=arguments.turns,
            sets=arguments.sets,
            seconds=arguments.seconds,
            results=results,
        )
        run_benchmarks(bench, arguments.names or [name for name in NAMES if name != "finalizing"])
    results.print_summary()
    return 0 if results.passed else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except machine.BenchError as error:
        sys.exit(f"benches/gpu/run: {error}")
