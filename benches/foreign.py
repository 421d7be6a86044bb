"""The full report of eight ranks of 50 MB, beside Holistic Trace Analysis."""

import statistics
import sys
import tempfile
from pathlib import Path

from harness import ROOT, TARGET, interleave, ratios, run, show
from long_traces import Cost, cost_of, cost_of_report, lengthen, real_traces, repeats_for

RANK_BYTES = 50e6
# Longer than the one step that the real traces hold.
PERIOD_US = 20_000
ROUNDS = 3
TIMES_FASTER = 20


def hta_python() -> Path:
    folder, requirements = TARGET / "hta", ROOT / "benches/hta/requirements.txt"
    receipt = folder / "installed-requirements.txt"
    if not receipt.exists() or receipt.read_text() != requirements.read_text():
        run([sys.executable, "-m", "venv", "--clear", folder])
        run([folder / "bin/pip", "install", "--requirement", requirements])
        receipt.write_text(requirements.read_text())
    return folder / "bin/python"


def main() -> None:
    ranks = real_traces("kineto-v100-dlrm-8rank")
    python, repeats = hta_python(), repeats_for(ranks[0], RANK_BYTES)
    ours: list[Cost] = []
    theirs: list[Cost] = []
    with tempfile.TemporaryDirectory(dir=TARGET) as name:
        folder = Path(name)
        kernels = sum(lengthen(rank, folder / rank.stem, repeats, PERIOD_US) for rank in ranks)
        size = sum(file.stat().st_size for file in folder.iterdir())
        print(f"  {len(ranks)} ranks, {size / 1e6:.0f} MB, {kernels:,} kernels")

        def kernscope() -> float:
            ours.append(cost_of_report(folder, kernels))
            return ours[-1].seconds

        def hta() -> float:
            theirs.append(cost_of([python, ROOT / "benches/hta/analyse.py", folder]))
            return float(theirs[-1].output.split()[-1])

        our_seconds, their_seconds = interleave(ROUNDS, kernscope, hta)

    speedups = ratios(their_seconds, our_seconds)
    verdict = "met" if statistics.median(speedups) >= TIMES_FASTER else "MISSED"
    show("HTA, without its imports", their_seconds, "s")
    show("kernscope", our_seconds, "s")
    show(f"times faster (target {TIMES_FASTER}: {verdict})", speedups, "x")
    show("HTA, processor time", [cost.cpu_seconds for cost in theirs], "s")
    show("kernscope, processor time", [cost.cpu_seconds for cost in ours], "s")
    show("HTA, peak memory of its largest process", [cost.peak_mib for cost in theirs], "MiB")
    show("kernscope, peak memory", [cost.peak_mib for cost in ours], "MiB", at_most=150)


if __name__ == "__main__":
    main()
