"""Makes long PyTorch traces by repeating real ones, and measures a command that reads them."""

import gzip
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness import KERNSCOPE, ROOT, Command

PUBLIC = ROOT.parent / "shared/data/traces/public"

# Each repeat moves these on by their stride. A time keeps its fraction.
NUMBER = re.compile(r'("ts": |"correlation": |"External id": |"id": |ProfilerStep#)(\d+)')


def real_traces(name: str) -> list[Path]:
    if not (PUBLIC / name).exists():
        print(f"  skipped: {PUBLIC / name} is missing")
        sys.exit("CI" in os.environ)
    return sorted((PUBLIC / name).glob("*.json.gz"))


def lengthen(source: Path, target: Path, repeats: int, period_us: int) -> int:
    """Gives how many kernels `target` holds."""
    # In a process of its own: a child's peak memory starts from that of its parent.
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(write_repeats, source, target, repeats, period_us).result()


def repeats_for(source: Path, size: float) -> int:
    with gzip.open(source) as file:
        return round(size / file.seek(0, os.SEEK_END))


def write_repeats(source: Path, target: Path, repeats: int, period_us: int) -> int:
    """Keeps the profiler's own spacing and order. Its closing records, from the first name on, come once."""
    text = gzip.decompress(source.read_bytes()).decode()
    first = text.index("{", text.index('"traceEvents"'))
    last = text.rindex("{", 0, text.index('"process_name"'))
    body = text[first:last]
    found = [(key, int(value)) for key, value in NUMBER.findall(body)]
    steps = len({value for key, value in found if key == "ProfilerStep#"})
    ids = max(value for key, value in found if key != '"ts": ') + 1
    strides = {'"ts": ': period_us, "ProfilerStep#": steps}
    numbers = [(value, strides.get(key, ids)) for key, value in found]
    template = NUMBER.sub(r"\1%d", body.replace("%", "%%"))
    with target.open("w") as file:
        file.write(text[:first])
        for repeat in range(repeats):
            file.write(template % tuple([value + repeat * stride for value, stride in numbers]))
        file.write(text[last:])
    return repeats * body.count('"cat": "kernel"')


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mib: float
    output: str


def cost_of(command: Command) -> Cost:
    """For a command with children, the peak is that of its largest process."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=output, stderr=errors) as process:
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if status != 0:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{errors.read()}")
        return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output.read())


def cost_of_report(trace: Path, kernels: int) -> Cost:
    """The full report, which must have found every kernel."""
    cost = cost_of([KERNSCOPE, "report", "--json", trace])
    report = json.loads(cost.output)
    found = sum(device["kernels"] for device in report["devices"])
    if not report["complete"] or found != kernels:
        sys.exit(f"the report has {found} of {kernels} kernels: {report['warnings']}")
    cost.output = ""
    return cost
