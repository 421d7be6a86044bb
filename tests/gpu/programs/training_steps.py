"""training_steps.py plain|profiled: warms up, then trains for 10 steps inside the range "measured".

With `profiled`, those steps run under torch.profiler, and it prints each kernel's durations in ns.
"""

import contextlib
import json
import sys
import tempfile
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "examples/pytorch"))
from train import Trainer


def kernel_durations(profiler):
    with tempfile.TemporaryDirectory() as folder:
        profiler.export_chrome_trace(f"{folder}/trace.json")
        events = json.loads(Path(folder, "trace.json").read_text())["traceEvents"]
    durations = {}
    for event in events:
        if event.get("cat") == "kernel":
            durations.setdefault(event["name"], []).append(round(event["dur"] * 1000))
    return durations


def main():
    profiled = sys.argv[1] == "profiled"
    trainer = Trainer()
    for _ in range(3):
        trainer.step()
    torch.cuda.synchronize()

    profiler = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])
    with profiler if profiled else contextlib.nullcontext(), torch.cuda.nvtx.range("measured"):
        for _ in range(10):
            loss = trainer.step()
        torch.cuda.synchronize()

    durations = kernel_durations(profiler) if profiled else None
    print(json.dumps({"loss": loss.item(), "durations": durations}))


if __name__ == "__main__":
    main()
