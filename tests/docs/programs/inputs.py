"""inputs.py KIND...: writes files that the pages name, into the working folder."""

import gzip
import shutil
import sys
from pathlib import Path

import numpy as np

from compare.traces import TorchTrace, training
from dump.records import printf, save_run, tensor, timestamp
from support.commands import run

KERNELS = {"gemm": 50_000, "relu": 10_000}


def compressed(path, **options):
    plain = Path(training("plain.json", KERNELS, **options))
    Path(path).write_bytes(gzip.compress(plain.read_bytes()))
    plain.unlink()


def traces():
    """PyTorch's, alone and as a job of four ranks that lasts 14 s."""
    trace = TorchTrace()
    trace.add("cpu_op", "aten::mm", 0, 900)
    trace.launch("gemm", 100, 5000)
    Path("trace.json.gz").write_bytes(gzip.compress(Path(trace.save("plain.json")).read_bytes()))
    Path("traces").mkdir()
    for rank in range(4):
        compressed(f"traces/rank-{rank}.json.gz", rank=rank, steps=140, pause=100_000_000)
        shutil.copy(f"traces/rank-{rank}.json.gz", ".")


def equal_runs():
    compressed("same.json.gz")
    for name in ("before", "after"):
        run("kernscope", "export", "same.json.gz", "-o", f"{name}.kscope")


def job():
    """run.kscope: four ranks for 4 s, of which rank 2 is late for each collective."""
    for rank in range(4):
        trace, late = TorchTrace(rank), 40_000_000 * (rank == 2)
        for start in range(0, 4_000_000_000, 100_000_000):
            trace.launch("gemm", start, 10_000_000 + late)
            trace.launch("ncclKernel", start + 11_000_000 + late, 50_000_000 - late)
        trace.save(f"job/rank-{rank}.json")
    run("kernscope", "export", "job", "-o", "run.kscope")


def dumps():
    values = np.array([[1, -2, 0], [2, np.nan, 4]], "float16")
    records = [
        timestamp(0x30, 1100, entry=1000),
        printf("x=%d\n", 3),
        tensor(2, values),
        timestamp(70000, 1600, entry=1000),
    ]
    for folder in ("run", "good-run"):
        save_run(folder, records)
    Path("golden").mkdir()
    np.save("golden/label_2.npy", values)

    large = np.linspace(0, 1, 8 * 2048, dtype="float16").reshape(8, 2048)
    save_run("output/20260101120000", [tensor(2, large)])
    Path("acl.json").write_text('{"dump": {"dump_kernel_data": "all", "dump_path": "output"}}')
    large.tofile("golden.bin")


for kind in sys.argv[1:]:
    globals()[kind]()
