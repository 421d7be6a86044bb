"""How often `diff` cries wolf on real runs, and how often it finds a kernel that does 20% more work."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from harness import KERNSCOPE, TARGET, Capture, build, run

COMPARISONS = 20
STEPS = 200
RUNS_ON_EACH_SIDE = (1, 3)
# The work of the kernel `blur`, in percent.
SIDES = {"base": 100, "unchanged": 100, "planted": 120}


def diff(base: list[Path], new: list[Path]) -> Any:
    command: list[str | Path] = [KERNSCOPE, "diff", "--json", "--fail-above", "5%"]
    result = subprocess.run([*command, "--base", *base, "--new", *new], capture_output=True, text=True)
    return json.loads(result.stdout or sys.exit(result.stderr))


def record_in_turn(pipeline: Path, folder: Path) -> dict[str, list[Path]]:
    runs: dict[str, list[Path]] = {side: [] for side in SIDES}
    for index in range(max(RUNS_ON_EACH_SIDE)):
        for side, percent in SIDES.items():
            runs[side].append(folder / f"{side}-{index}.kscope")
            run(Capture(runs[side][-1]).recording([pipeline, str(STEPS), str(percent)]))
    return runs


def show_count(label: str, outcomes: list[bool], at_most: int | None = None) -> None:
    verdict = (
        "" if at_most is None else f"target {at_most}: {'met' if sum(outcomes) <= at_most else 'MISSED'}"
    )
    print(f"    {label:<46} {sum(outcomes):2} of {len(outcomes)}  {verdict}".rstrip(), flush=True)


def main() -> None:
    pipeline = build("pipeline")
    # PoCL compiles the kernels on their first run.
    run([pipeline, "2", "100"])
    results: dict[tuple[int, str], list[Any]] = {}
    for _ in range(COMPARISONS):
        with tempfile.TemporaryDirectory(dir=TARGET) as folder:
            runs = record_in_turn(pipeline, Path(folder))
            for count in RUNS_ON_EACH_SIDE:
                for side in ("unchanged", "planted"):
                    results.setdefault((count, side), []).append(
                        diff(runs["base"][:count], runs[side][:count])
                    )

    for count in RUNS_ON_EACH_SIDE:
        unchanged, planted = results[count, "unchanged"], results[count, "planted"]
        changed = [any(row["verdict"] in ("slower", "faster") for row in it["rows"]) for it in unchanged]
        blur = [row for it in planted for row in it["rows"] if row["name"] == "blur"]
        print(f"  {count} on each side")
        show_count("unchanged: the gate fails", [it["failed"] for it in unchanged], at_most=1)
        show_count("unchanged: any row is slower or faster", changed)
        show_count("planted: the kernel fails the gate", [row["failed"] for row in blur])
        show_count("planted: the kernel is unclear", [row["verdict"] == "unclear" for row in blur])


if __name__ == "__main__":
    main()
