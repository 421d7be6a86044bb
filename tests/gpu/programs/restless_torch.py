"""restless_torch.py SECONDS: trains, captures and replays graphs, and counts on a second thread.

It checks its results, and ends early at the end of its input.
"""

import json
import select
import sys
import threading
import time
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "examples/pytorch"))
from train import Trainer


def capture_increment(counts: torch.Tensor, stream: torch.cuda.Stream) -> torch.cuda.CUDAGraph:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.stream(stream), torch.cuda.nvtx.range("capturing"):
        graph.capture_begin(capture_error_mode="thread_local")
        counts.add_(1)
        time.sleep(0.005)
        graph.capture_end()
    return graph


def count_until(ending: threading.Event, verdicts: list[bool]) -> None:
    with torch.cuda.stream(torch.cuda.Stream()):
        counts, expected = torch.zeros(1024, dtype=torch.int64, device="cuda"), 0
        while not ending.wait(0.001):
            counts.add_(1)
            expected += 1
        verdicts.append(bool((counts == expected).all()))


def main() -> None:
    trainer = Trainer()
    first_loss = loss = trainer.step().item()
    counts, expected = torch.zeros(1024, dtype=torch.int32, device="cuda").add_(0), 0
    # Streams come from a small pool, so a new one for each capture would soon be the other thread's.
    stream = torch.cuda.Stream()
    lasting = capture_increment(counts, stream)
    ending, verdicts = threading.Event(), list[bool]()
    thread = threading.Thread(target=count_until, args=(ending, verdicts), daemon=True)
    thread.start()
    print(json.dumps({"ready": True}), flush=True)

    deadline = time.monotonic() + float(sys.argv[1])
    while time.monotonic() < deadline and not select.select([sys.stdin], [], [], 0)[0]:
        loss = trainer.step().item()
        lasting.replay()
        capture_increment(counts, stream).replay()
        expected += 2
    ending.set()
    thread.join()
    verdicts += [bool((counts == expected).all()), loss < first_loss]
    print(json.dumps({"wrong": 3 - sum(verdicts)}))
    sys.exit(sum(verdicts) != 3)


if __name__ == "__main__":
    main()
