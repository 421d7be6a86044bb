"""The full report on a capture of 10 million events, beside DuckDB's group-by of the same files."""

import os
import resource
import subprocess
import sys
import time

from harness import KERNSCOPE, ROOT, TARGET, Command, interleave, ratios, run, scratch_capture, show

# How many launches make 10 million events. Training has steps to infer; in the storm every launch is late.
WORKLOADS = {"training": 4_880_000, "storm": 5_000_000}
ROUNDS = 7
CORES = 2

GROUP_BY = """
import glob, sys, time, duckdb
database = duckdb.connect(config={"threads": int(sys.argv[2])})
began = time.perf_counter()
for table in ("kernels", "calls", "ranges"):
    if glob.glob(files := f"{sys.argv[1]}/*/{table}*.parquet"):
        database.execute(f'''
            SELECT name, count(*), sum(duration_ns), min(duration_ns), max(duration_ns)
            FROM '{files}' GROUP BY name''').fetchall()
print(time.perf_counter() - began)
"""


def python_with_duckdb() -> str:
    """An environment of its own, with the version of DuckDB that the tests use."""
    [pin] = [line for line in (ROOT / "tests/requirements.txt").read_text().split() if "duckdb==" in line]
    folder = TARGET / "bench-duckdb"
    if not (folder / "bin/pip").exists():
        run([sys.executable, "-m", "venv", folder])
    run([folder / "bin/pip", "install", "--quiet", pin])
    return str(folder / "bin/python")


def seconds_and_usage(command: Command) -> tuple[float, resource.struct_rusage]:
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        sys.exit(f"{command} gave {process.returncode}")
    return time.perf_counter() - began, usage


def measure(python: str, workload: str, launches: int) -> None:
    all_cores = os.sched_getaffinity(0)
    with scratch_capture() as capture:
        writer = ["cargo", "run", "--release", "--package", "kernscope-capture", "--example", "measure", "--"]
        run([*writer, workload, str(launches), capture.path])
        os.sched_setaffinity(0, sorted(all_cores)[:CORES])
        events = capture.events("kernels", launches)
        report: Command = [KERNSCOPE, "report", capture.path, "--json"]
        ours, theirs = interleave(
            ROUNDS,
            lambda: seconds_and_usage(report)[0],
            lambda: float(run([python, "-c", GROUP_BY, capture.path, str(CORES)])),
        )
        _, usage = seconds_and_usage(report)
        os.sched_setaffinity(0, all_cores)
    show(f"{workload}: report --json on {events:,} events", ours, "s", at_most=2)
    show(f"{workload}: DuckDB's group-by, without its start", theirs, "s")
    show(f"{workload}: report over DuckDB", ratios(ours, theirs), "times", at_most=3)
    show(f"{workload}: the report's processor time", [usage.ru_utime + usage.ru_stime], "s")
    show(f"{workload}: the report's peak memory", [usage.ru_maxrss / 1024], "MiB")


def main() -> None:
    python = python_with_duckdb()
    for workload, launches in WORKLOADS.items():
        measure(python, workload, launches)


if __name__ == "__main__":
    main()
