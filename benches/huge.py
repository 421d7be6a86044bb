"""One trace of 5 GB, against one a tenth as long: time must grow linearly, and memory hardly at all."""

import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

from harness import TARGET, interleave, ratios, show
from long_traces import Cost, cost_of_report, lengthen, real_traces, repeats_for

SIZES = (0.5e9, 5e9)
# Longer than the real trace.
PERIOD_US = 750_000
ROUNDS = 3


def seconds_per_gb(trace: Path, kernels: int, costs: list[Cost]) -> float:
    costs.append(cost_of_report(trace, kernels))
    return costs[-1].seconds / (trace.stat().st_size / 1e9)


def main() -> None:
    [source] = real_traces("kineto-a100-ddp")
    if shutil.disk_usage(TARGET).free < 1.5 * sum(SIZES):
        sys.exit(f"this needs {1.5 * sum(SIZES) / 1e9:.0f} GB free in {TARGET}")
    costs: dict[float, list[Cost]] = {size: [] for size in SIZES}
    with tempfile.TemporaryDirectory(dir=TARGET) as folder:
        contenders = []
        for size in SIZES:
            trace = Path(folder) / f"{size:.0f}.json"
            kernels = lengthen(source, trace, repeats_for(source, size), PERIOD_US)
            contenders.append(partial(seconds_per_gb, trace, kernels, costs[size]))
        short, long = interleave(ROUNDS, *contenders)

    for size in SIZES:
        show(f"{size / 1e9:g} GB: time", [cost.seconds for cost in costs[size]], "s")
        show(f"{size / 1e9:g} GB: processor time", [cost.cpu_seconds for cost in costs[size]], "s")
        show(f"{size / 1e9:g} GB: peak memory", [cost.peak_mib for cost in costs[size]], "MiB", at_most=512)
    show("time for each GB, long against short", ratios(long, short), "x")


if __name__ == "__main__":
    main()
