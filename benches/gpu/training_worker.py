"""training_worker.py [PROFILER|--late]: trains the example's model on request.

It says its pid, then answers each line "NAME STEPS" with the nanoseconds taken. At "quit" it says
how many kernels the profiler named saw, so that one which recorded nothing is not taken for a fast one.
With --late it says its pid before it starts CUDA too, and waits for a line.
"""

import json
import os
import runpy
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/pytorch/train.py"

# Stops a profiler, and returns how many kernels it saw.
Stop = Callable[[], int]


def start_torch_profiler() -> Stop:
    profiler = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])
    profiler.start()

    def stop() -> int:
        profiler.stop()
        events = profiler.profiler.kineto_results.events()
        return sum(event.device_type() == torch.autograd.DeviceType.CUDA for event in events)

    return stop


def start_and_stop_torch_profiler() -> Stop:
    stop = start_torch_profiler()
    torch.ones(1, device="cuda").item()
    count = stop()
    return lambda: count


def start_proton() -> Stop:
    import triton.profiler as proton

    # A timeline, like the other tools', in place of Proton's default of totals.
    proton.start("proton", data="trace")

    def stop() -> int:
        proton.finalize()
        trace: dict[str, Any] = json.loads(Path("proton.chrome_trace").read_text())
        return len(trace["traceEvents"])

    return stop


def start_host_profiler(with_stack: bool) -> Stop:
    """Stopping would take a minute with stacks, so its count is that of a short trial."""
    activities = [torch.profiler.ProfilerActivity.CPU, torch.profiler.ProfilerActivity.CUDA]
    with torch.profiler.profile(activities=activities, with_stack=with_stack) as trial:
        torch.ones(1, device="cuda").item()
    events = trial.profiler.kineto_results.events()
    count = sum(event.device_type() == torch.autograd.DeviceType.CUDA for event in events)
    profiler = torch.profiler.profile(activities=activities, with_stack=with_stack)
    profiler.start()

    def stop() -> int:
        print(count if profiler.profiler and torch.autograd._profiler_enabled() else 0, flush=True)
        os._exit(0)

    return stop


PROFILERS: dict[str, Callable[[], Stop]] = {
    "torch.profiler": start_torch_profiler,
    "torch.profiler, CPU": lambda: start_host_profiler(with_stack=False),
    "torch.profiler, stack": lambda: start_host_profiler(with_stack=True),
    "torch.profiler, off": start_and_stop_torch_profiler,
    "Proton": start_proton,
}


def main() -> None:
    if sys.argv[1:] == ["--late"]:
        sys.argv.pop()
        # The optimizer's first use imports much more.
        torch.optim.AdamW([torch.zeros(1, requires_grad=True)])
        print(os.getpid(), flush=True)
        sys.stdin.readline()
    trainer = runpy.run_path(str(EXAMPLE))["Trainer"]()
    trainer.step()
    torch.cuda.synchronize()
    stop = PROFILERS[sys.argv[1]]() if sys.argv[1:] else None
    print(os.getpid(), flush=True)

    for line in sys.stdin:
        if line == "quit\n":
            break
        began = time.perf_counter_ns()
        for _ in range(int(line.split()[1])):
            trainer.step()
        torch.cuda.synchronize()
        print(time.perf_counter_ns() - began, flush=True)
    print(stop() if stop else 0, flush=True)


if __name__ == "__main__":
    main()
