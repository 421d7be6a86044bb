"""What the benchmarks share: building their programs, recording them, and printing figures."""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve()
DIST = TARGET / "dist"
KERNSCOPE = DIST / "bin" / "kernscope"

Command = Sequence[str | Path]

os.environ["OCL_ICD_VENDORS"] = "pocl.icd"
os.environ["XDG_CACHE_HOME"] = str(TARGET / "bench-cache")


def run(command: Command) -> str:
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} gave {result.returncode}:\n{result.stderr}")
    return result.stdout


def build(name: str, *flags: str) -> Path:
    """Compiles benches/programs/NAME.c."""
    output = TARGET / "bench-programs" / name
    output.parent.mkdir(exist_ok=True)
    source = ROOT / "benches" / "programs" / f"{name}.c"
    includes = [f"-I{DIST}/include", f"-I{ROOT}/tests/programs"]
    libraries = [f"-L{DIST}/lib", f"-Wl,-rpath,{DIST}/lib", "-Wl,--as-needed", "-lroctx64", "-lOpenCL"]
    run(["cc", "-O2", "-Wall", "-pthread", *flags, *includes, source, "-o", output, *libraries])
    return output


def build_storm() -> Path:
    """Compiles the launch storm, and runs it once so that PoCL has its kernel in the cache."""
    storm = build("storm")
    run([storm, "100"])
    return storm


def figures(output: str) -> dict[str, float]:
    """Reads the `name value` lines that a benchmark's program prints."""
    return {name: float(value) for name, value in map(str.split, output.splitlines())}


class Capture:
    def __init__(self, path: Path) -> None:
        self.path = path

    def recording(self, command: Command) -> Command:
        return [KERNSCOPE, "record", "-o", self.path, "--", *command]

    def events(self, section: str, expected: int) -> int:
        """Counts all events, once it is sure that `section` has `expected` and that none was lost."""
        report = json.loads(run([KERNSCOPE, "report", self.path, "--json"]))
        counts = {
            key: sum(row["count"] for row in report[key]) for key in ("kernels", "copies", "calls", "ranges")
        }
        if not report["complete"] or counts[section] != expected:
            sys.exit(f"the capture has {counts[section]} of {expected} {section}: {report['warnings']}")
        return sum(counts.values())


@contextlib.contextmanager
def scratch_capture() -> Iterator[Capture]:
    # Under the target folder, because the temporary folder may be in memory and users record to a disk.
    with tempfile.TemporaryDirectory(dir=TARGET) as folder:
        yield Capture(Path(folder) / "bench.kscope")


def recorded_figures(command: Command, section: str, expected: int) -> dict[str, float]:
    with scratch_capture() as capture:
        output = run(capture.recording(command))
        capture.events(section, expected)
    return figures(output)


def interleave(rounds: int, *contenders: Callable[[], float]) -> list[list[float]]:
    """Measures each contender once a round, taking turns to go first, so that noise hits all alike."""
    samples: list[list[float]] = [[] for _ in contenders]
    for first in range(rounds):
        for turn in range(len(contenders)):
            index = (first + turn) % len(contenders)
            samples[index].append(contenders[index]())
    return samples


def ratios(samples: Sequence[float], floor: Sequence[float]) -> list[float]:
    return [sample / base for sample, base in zip(samples, floor, strict=True)]


def show(
    label: str,
    samples: Sequence[float],
    unit: str,
    at_most: float | None = None,
    at_least: float | None = None,
) -> None:
    """Prints the median, the middle half of the samples, and whether the target is met."""
    median = statistics.median(samples)
    spread = ""
    if len(samples) > 1:
        low, _, high = statistics.quantiles(samples)
        spread = f"({low:.2f} to {high:.2f})"
    target = at_least if at_most is None else at_most
    is_met = (at_most is None or median <= at_most) and (at_least is None or median >= at_least)
    verdict = "" if target is None else f"target {target:g}: {'met' if is_met else 'MISSED'}"
    print(f"  {label:<48} {median:8.2f} {unit:<6} {spread:<20} {verdict}".rstrip(), flush=True)
