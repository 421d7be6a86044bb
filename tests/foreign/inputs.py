"""The real files, which are read where they lie, and what the tests ask about any trace."""

import gzip
import json
import os

import pytest

from support.commands import kernscope
from support.paths import ROOT

DATA = ROOT.parent / "shared/data"
KINETO = [
    "kineto-a100-ddp",
    "kineto-a100-event-sync",
    "kineto-mi250-toy",
    "kineto-mi300x-resnet",
    "kineto-mi300x-sglang-graph",
    "kineto-sampled-2rank",
    "kineto-v100-dlrm-8rank",
]
EXACT = [*KINETO, "nsys-h100-2gpu", "rocprofv3-kernels"]
ASCEND = ["ascend-1rank", "ascend-2rank"]
PUBLIC_TRACES = sorted(EXACT + ASCEND)
WORK = ("kernels", "memory_ops", "kernel_sum_ns", "span_ns", "busy_ns", "compute_ns", "comm_ns", "overlap_ns")


def real(name):
    path = DATA / name
    if not path.exists():
        assert "CI" not in os.environ, f"{path} is missing"
        pytest.skip(f"{path} is missing")
    return path


def public(name):
    return real(f"traces/public/{name}")


def unpacked(name):
    return gzip.decompress(public(name).read_bytes())


def report(*inputs):
    return json.loads(kernscope("report", "--json", *inputs).stdout)


def refusal(*inputs):
    return kernscope("report", *inputs, status=1).stderr


def query(sql, *inputs):
    answer = kernscope("query", *inputs, "--json", "--sql", sql).stdout
    return [tuple(row.values()) for row in json.loads(answer)]


def work(found):
    """The figures of each device in a report."""
    return [{key: device[key] for key in WORK} for device in found["devices"]]


def totals(rows):
    return {row["name"]: (row["count"], row["sum_ns"]) for row in rows}
