"""The report of 1,024 ranks: on one machine, and on one and two of Dask's workers, each pinned to a core."""

import contextlib
import hashlib
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import KERNSCOPE, ROOT, TARGET, Command, interleave, ratios, run, show

RANKS, FEWER_RANKS = 1024, 256
EVENTS = 100_000
STRAGGLER = 77
ROUNDS = 2
OPEN_FILES = 1024
CORES = sorted(os.sched_getaffinity(0))[:2]

TOOLS = TARGET / "venv/bin"
GENERATOR = ROOT / "crates/cli/examples/ranks.rs"
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

peaks: dict[str, list[float]] = defaultdict(list)
digests: dict[Path, set[str]] = defaultdict(set)


def generated(ranks: int) -> Path:
    """It is kept until the generator changes."""
    folder = TARGET / "bench-ranks"
    capture = folder / f"{ranks}-{EVENTS}-{hashlib.sha256(GENERATOR.read_bytes()).hexdigest()[:8]}.kscope"
    if not capture.exists():
        folder.mkdir(exist_ok=True)
        for old in folder.glob(f"{ranks}-*"):
            shutil.rmtree(old)
        example = ["cargo", "run", "--release", "--package", "kernscope", "--example", "ranks", "--"]
        run([*example, str(ranks), str(EVENTS), str(STRAGGLER), capture.with_suffix(".part")])
        capture.with_suffix(".part").rename(capture)
    return capture


def peak_mib(pid: int) -> float:
    [line] = [line for line in Path(f"/proc/{pid}/status").read_text().splitlines() if "VmHWM" in line]
    return int(line.split()[1]) / 1024


@contextlib.contextmanager
def cluster(workers: int) -> Iterator[Path]:
    """Gives its scheduler file, once the workers have joined."""
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        file = Path(folder, "scheduler.json")

        def start(cores: list[int], ready: str, *arguments: str) -> int:
            command: Command = [TOOLS / "dask", *arguments, "--scheduler-file", file, *LOOPBACK]
            log = Path(folder, f"{arguments[0]}-{cores[0]}.log")
            with log.open("w") as output:
                pin = partial(os.sched_setaffinity, 0, cores)
                process = stack.enter_context(subprocess.Popen(command, stderr=output, preexec_fn=pin))
            stack.callback(process.send_signal, signal.SIGKILL)
            while ready not in log.read_text():
                if process.poll() is not None:
                    sys.exit(f"dask {arguments[0]} ended:\n{log.read_text()}")
                time.sleep(0.05)
            return process.pid

        pids = [("scheduler", start(CORES, "Scheduler at", "scheduler", "--port", "0"))]
        for core in CORES[:workers]:
            pids.append(("worker", start([core], "Registered to", "worker", "--nthreads", "1", "--no-nanny")))
        yield file
        for role, pid in pids:
            peaks[role].append(peak_mib(pid))


def seconds(capture: Path, workers: int) -> float:
    """With no workers, it is the report on one machine."""
    with contextlib.ExitStack() as stack:
        where: Command = ["--scheduler-file", stack.enter_context(cluster(workers))] if workers else []
        began, digest = time.perf_counter(), hashlib.sha256()
        command: Command = [KERNSCOPE, "report", capture, "--json", *where]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            assert process.stdout
            for block in iter(partial(process.stdout.read, 1 << 16), b""):
                digest.update(block)
            # The peak is the larger of the command's and that of its Python.
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        elapsed = time.perf_counter() - began
    if process.returncode != 0:
        sys.exit(f"{command} gave {process.returncode}")
    peaks["client" if workers else "one machine"].append(usage.ru_maxrss / 1024)
    digests[capture].add(digest.hexdigest())
    return elapsed


def check(capture: Path) -> None:
    report = json.loads(run([KERNSCOPE, "report", capture, "--json"]))
    events = sum(row["count"] for key in ("kernels", "calls", "ranges") for row in report[key])
    straggler = report["collectives"]["straggler"]["rank"]
    if not report["complete"] or events < len(report["processes"]) * EVENTS or straggler != STRAGGLER:
        sys.exit(
            f"{capture} has {events} events, and rank {straggler} as its straggler: {report['warnings']}"
        )
    if any(len(all_runs) > 1 for all_runs in digests.values()):
        sys.exit("the reports of one capture differ")


def measure(many: Path, fewer: Path) -> None:
    one, two, two_on_fewer = interleave(
        ROUNDS, partial(seconds, many, 1), partial(seconds, many, 2), partial(seconds, fewer, 2)
    )
    alone, alone_on_fewer = [seconds(many, 0)], [seconds(fewer, 0)]
    # Last, since a child's peak memory starts from that of this process.
    check(fewer)
    show(f"{RANKS:,} ranks on one machine", alone, "s")
    show(f"{RANKS:,} ranks on 1 worker", one, "s")
    show(f"{RANKS:,} ranks on 2 workers", two, "s")
    show("2 workers' speed over 1's", ratios(one, two), "times", at_least=1.7)
    for name, samples, floor in [("one machine", alone, alone_on_fewer), ("2 workers", two, two_on_fewer)]:
        for_a_rank = [ratio * FEWER_RANKS / RANKS for ratio in ratios(samples, floor)]
        show(f"{name}: time for a rank, over that of {FEWER_RANKS}", for_a_rank, "times", at_most=1.1)
    for role, samples in peaks.items():
        show(f"peak memory: {role}", [max(samples)], "MiB", at_most=512)


def main() -> None:
    if len(CORES) < 2:
        sys.exit("this benchmark needs 2 cores")
    many, fewer = generated(RANKS), generated(FEWER_RANKS)
    with tempfile.TemporaryDirectory() as folder:
        python = str(TOOLS / "python")
        os.environ.update(
            PATH=f"{TOOLS}:{os.environ['PATH']}", PYTHONPATH=folder, KERNSCOPE_DASK_PYTHON=python
        )
        run([python, "-m", "pip", "install", "--no-build-isolation", "--target", folder, ROOT])
        os.sched_setaffinity(0, CORES)
        resource.setrlimit(resource.RLIMIT_NOFILE, (OPEN_FILES, OPEN_FILES))
        measure(many, fewer)


if __name__ == "__main__":
    main()
