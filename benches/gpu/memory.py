"""Peak resident memory, in the program and in the recorder, as a run grows tenfold."""

import re
import time
from dataclasses import dataclass
from pathlib import Path

from bench import Bench
from machine import BenchError
from worker import TIMEOUT_S, Worker

MILLIONS = (1, 10)
# Graphs are several times quicker, but plain launches exercise other tables, so there are some of each.
MILLION_KERNELS = ("storm 50000", "graph 950000")
# Long enough for the last records to reach the recorder.
SETTLE_S = 0.5
MOST_PROGRAM_MIB = 64
MOST_RECORDER_MIB = 128


@dataclass
class Peaks:
    program: float
    tracer: float


def peak_mib(pid: int) -> float | None:
    """None once the process has exited. It includes the pages of shared memory that the process touched."""
    try:
        found = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    except OSError:
        return None
    return int(found[1]) / 1024 if found else None


def peaks_by_millions(worker: Worker) -> dict[int, Peaks]:
    worker.await_ready()
    peaks = {}
    for millions in range(1, MILLIONS[-1] + 1):
        for request in MILLION_KERNELS:
            worker.ask(request)
        if millions in MILLIONS:
            time.sleep(SETTLE_S)
            program, tracer = peak_mib(worker.pid), peak_mib(worker.process.pid)
            if program is None or tracer is None:
                raise BenchError(f"{worker.name} has no VmHWM in /proc")
            peaks[millions] = Peaks(program, tracer)

    # Closing the capture counts too. wait4 cannot tell its peak, since that takes in the program's.
    worker.quit()
    deadline = time.monotonic() + TIMEOUT_S
    while (tracer := peak_mib(worker.process.pid)) and time.monotonic() < deadline:
        peaks[MILLIONS[-1]].tracer = tracer
        time.sleep(0.002)
    worker.await_end()
    return peaks


def measure_memory(bench: Bench) -> None:
    print("\npeak memory")
    with bench.start(bench.floor) as worker:
        floor = peaks_by_millions(worker)
        if worker.floor_count() != worker.last_answer:
            raise BenchError(f"the floor counted {worker.floor_count():,} kernels of {worker.last_answer:,}")
    for millions, peak in floor.items():
        print(f"  {worker.name:20} {millions:2} M kernels: program {peak.program:.1f} MiB")

    for configuration in bench.kernscopes:
        with bench.surviving_failure_of(configuration), bench.start(configuration) as worker:
            name = worker.name
            for millions, peak in peaks_by_millions(worker).items():
                size = f"{millions:2} M kernels"
                print(f"  {name:20} {size}: program {peak.program:.1f} MiB, recorder {peak.tracer:.1f} MiB")
                added = peak.program - floor[millions].program
                bench.add_figure(
                    f"program's memory beyond floor, {size}", name, added, MOST_PROGRAM_MIB, "MiB"
                )
                bench.add_figure(f"recorder's memory, {size}", name, peak.tracer, MOST_RECORDER_MIB, "MiB")
            worker.recording(worker.last_answer)
