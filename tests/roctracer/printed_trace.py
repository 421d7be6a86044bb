"""What examples/matrix-transpose/tracer.c prints, and what must hold of it. The GPU cases use it too."""

from collections import Counter
from itertools import pairwise
from types import SimpleNamespace

MATRIX_BYTES = 256 * 256 * 4
RANGES = [
    ("start", "device open"),
    *[("push", "transpose"), ("pop", "")] * 3,
    ("stop", ""),
    ("mark", "checked"),
]


def parse(line):
    """A line is `WHAT NAME KEY=VALUE...`, where `text` takes the rest."""
    line, _, text = line.partition(" text=")
    what, name, *pairs = line.split()
    fields = dict(pair.split("=") for pair in pairs)
    numbers = {key: int(value) for key, value in fields.items() if value.isdigit()}
    return SimpleNamespace(what=what, name=name, text=text, **fields | numbers)


def same(what, got, expected):
    assert got == expected, f"{what}: expected {expected}, got {got}"


class Trace:
    def __init__(self, output):
        self.lines = [parse(line) for line in output.splitlines()]
        self.calls = {call.id: call for call in self.of("call")}

    def of(self, what, *names):
        return [line for line in self.lines if line.what == what and (not names or line.name in names)]

    def names(self, what):
        return [line.name for line in self.of(what)]

    def ranges(self):
        return [(line.name, line.text) for line in self.of("roctx")]

    def work_by_call(self):
        """Counts of (the call's name, the kind of work)."""
        return Counter((self.calls[op.id].name if op.id else None, op.name) for op in self.of("device"))

    def check_calls(self):
        """For one thread: each call has an entry, then an exit, and one record, under an id of its own."""
        callbacks = [line for line in self.lines if line.what in ("enter", "exit")]
        expected = [(what, call.name, call.id) for call in self.of("call") for what in ("enter", "exit")]
        same("callbacks", [(line.what, line.name, line.id) for line in callbacks], expected)
        ids = [call.id for call in self.of("call")]
        same("ids", ids, sorted(set(ids) - {0}))
        for entry, call in zip(self.of("enter"), self.of("call"), strict=True):
            assert call.begin <= entry.time <= call.end, f"{entry} is outside {call}"
        return self

    def check_work(self):
        """Work follows its call, keeps its queue's order, and ends before it is delivered."""
        last_flush = self.of("flushed")[-1].time
        for op in self.of("device"):
            assert (self.calls[op.id].begin if op.id else 0) <= op.begin <= op.end <= last_flush, op
        ordered = sorted(self.of("device"), key=lambda op: (op.device, op.queue, op.begin))
        for first, second in pairwise(ordered):
            if (first.device, first.queue) == (second.device, second.queue):
                assert first.end <= second.begin, f"{first} overlaps {second}"
        return self

    def check_example(self, copy, launch, slack_ns=0):
        """Rounds 1 and 3 are traced. `slack_ns` allows for the conversion of a device's clock."""
        self.check_calls()
        same("ranges", self.ranges(), RANGES)
        one_round = [copy, launch, "hipStreamSynchronize", copy]
        names = [name for name in self.names("enter") if name in {"hipMalloc", "hipFree", *one_round}]
        same("calls", names, ["hipMalloc"] * 2 + one_round * 2 + ["hipFree"] * 2)

        rounds = {line.id: line.value for line in self.of("external")}
        numbers = [rounds.get(call.id) for call in self.of("call", "hipMalloc", *one_round)]
        same("external ids", numbers, [None] * 2 + [1] * 4 + [3] * 4)

        source, result = (line.ptr for line in self.of("exit", "hipMalloc"))
        same("sizes", [line.bytes for line in self.of("enter", "hipMalloc")], [MATRIX_BYTES] * 2)
        same("frees", [line.ptr for line in self.of("enter", "hipFree")], [source, result])
        copies = [(c.kind, c.dst if c.kind == 1 else c.src, c.bytes) for c in self.of("enter", copy)]
        same("copies", copies, [(1, source, MATRIX_BYTES), (2, result, MATRIX_BYTES)] * 2)
        shapes = [(line.grid, line.block) for line in self.of("enter", launch)]
        same("shapes", shapes, [("32x32x1", "8x8x1")] * 2)

        kernels = self.of("device", "KernelExecution")
        same("kernels' ids", [op.id for op in kernels], [call.id for call in self.of("call", launch)])
        for kernel, wait in zip(kernels, self.of("call", "hipStreamSynchronize"), strict=True):
            assert self.calls[kernel.id].begin <= kernel.begin < kernel.end <= wait.end + slack_ns, (
                kernel,
                wait,
            )
        return self

    def check_example_work(self, copy, launch):
        """The rest, which holds where the device is real."""
        self.check_work()
        kinds = [(copy, "CopyHostToDevice"), (launch, "KernelExecution"), (copy, "CopyDeviceToHost")]
        same("work", self.work_by_call(), dict.fromkeys(kinds, 2))
        for op in self.of("device"):
            assert (
                "transpose_tiles" in op.text if op.name == "KernelExecution" else op.bytes == MATRIX_BYTES
            ), op
        same("result", self.names("result"), ["PASSED"])
        return self
