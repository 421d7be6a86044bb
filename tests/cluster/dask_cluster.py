"""`dask scheduler` and `dask worker` as processes on the loopback address, and jobs for them to read."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from support.commands import wait_until

DASK = Path(sys.executable).with_name("dask")
QUIET = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    """Its processes work in `folder`, which is no test's. Only workers are given kernscope."""

    def __init__(self, folder, site_packages):
        self.folder, self.site_packages, self.processes = folder, site_packages, []
        self.file = folder / "scheduler.json"
        # A task's second death is its last, which saves restarts.
        self.scheduler = self._start(
            ["scheduler", "--port", "0", "--scheduler-file", self.file],
            DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES="1",
        )
        self.address = wait_until(self._address, "the scheduler")

    def _address(self):
        with contextlib.suppress(OSError, ValueError):
            return json.loads(self.file.read_text())["address"]

    def _start(self, arguments, **variables):
        environment = os.environ | {"TMPDIR": str(self.folder), **variables}
        with open(self.folder / f"{len(self.processes)}.log", "w") as log:
            options = {"stdout": log, "stderr": log, "cwd": self.folder, "start_new_session": True}
            self.processes.append(subprocess.Popen([DASK, *arguments, *QUIET], env=environment, **options))
        return self.processes[-1]

    def add_workers(self, count):
        """Each has a nanny, which starts it again when it dies."""
        arguments = ["worker", self.address, "--nworkers", str(count), "--nthreads", "1"]
        self._start(arguments, PYTHONPATH=str(self.site_packages))

    def close(self):
        for process in self.processes:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def write_job(folder, ranks=4, straggler=2):
    """PyTorch's traces of a job whose first step is slow, so that a report reads it twice."""
    Path(folder).mkdir()
    for rank in range(ranks):
        events = []

        def add(category, name, start, end, events=events, **arguments):
            event = {"ph": "X", "cat": category, "name": name, "ts": start, "dur": end - start}
            events.append(event | {"pid": 7, "tid": 7, "args": arguments})

        add("kernel", "fill", 1100 + rank, 1200, device=0, stream=7)
        for step in range(12):
            start = 901_000 + step * 20_000
            add("user_annotation", f"ProfilerStep#{step}", start if step else 1000 + rank, start + 20_000)
            computed = start + (14_000 if rank == straggler else 5000)
            work = [("gemm", start + 100, computed), ("ncclKernel", computed + 5, start + 18_000)]
            for place, (name, first, last) in enumerate(work):
                ids, launched = {"correlation": 1 + step * 2 + place}, start + 10 + place * 20
                add("cuda_runtime", "cudaLaunchKernel", launched, launched + 10, **ids)
                add("kernel", name, first, last, device=0, stream=7, **ids)
        trace = {"distributedInfo": {"rank": rank, "world_size": ranks}, "traceEvents": events}
        # The names are not in the order of the ranks.
        Path(folder, f"worker-{ranks - rank}.json").write_text(json.dumps(trace))
    return folder
