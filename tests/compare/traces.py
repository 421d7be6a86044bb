"""Inputs for these tests: small traces whose every time is known."""

import json
from pathlib import Path

from support.commands import kernscope

# Past 2**53, where a float no longer holds every nanosecond.
EPOCH_NS = 1_800_000_000_123_456_789

HOSTILE_NAMES = [
    "=HYPERLINK(1)",
    "-2+3",
    "007",
    "'); DROP TABLE kernels; --",
    'a "quoted", name',
    "two\nlines",
    "\x1b[2Jcleared",
    "a|b `c` <img src=x> @all",
    "核函数<é>",
]


def query(sql, *inputs):
    """The rows of `kernscope query`, as tuples."""
    answer = kernscope("query", *inputs, "--json", "--sql", sql).stdout
    return [tuple(row.values()) for row in json.loads(answer)]


class TorchTrace:
    """A trace as PyTorch writes it. Times are nanoseconds after `EPOCH_NS`."""

    def __init__(self, rank=0):
        self.rank = rank
        self.events = []

    def add(self, category, name, start, duration, tid=100, **args):
        times = {"ts": start / 1000, "dur": duration / 1000}
        self.events.append(
            {"ph": "X", "cat": category, "name": name, "pid": 100, "tid": tid, "args": args, **times}
        )

    def launch(self, name, start, duration):
        """A call at `start`, whose kernel begins 1 us later."""
        correlation = len(self.events) + 1
        self.add("cuda_runtime", "cudaLaunchKernel", start, 501, correlation=correlation)
        self.add("kernel", name, start + 1000, duration, tid=7, device=0, stream=7, correlation=correlation)

    def save(self, path):
        header = {"baseTimeNanoseconds": EPOCH_NS, "distributedInfo": {"rank": self.rank}}
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(json.dumps({**header, "traceEvents": self.events}))
        return path


def training(path, kernels, steps=20, rank=0, pause=0):
    """Each step launches `kernels`, a duration by name, one after another, and then pauses."""
    trace, now = TorchTrace(rank), 0
    for step in range(steps):
        began = now
        for name, duration in kernels.items():
            trace.launch(name, now, duration)
            now += duration + 2000
        now += pause
        trace.add("user_annotation", f"ProfilerStep#{step}", began, now - began)
    return trace.save(path)
