"""The cost of a ROC-TX push and pop outside a recording, beside two empty library calls and AMD's ROC-TX."""

import functools
from pathlib import Path

from harness import TARGET, build, figures, interleave, ratios, run, show

PAIRS = 10_000_000
ROUNDS = 15
AMD_ROCTX = next((TARGET / "vendor/roctx").glob("usr/lib/*/libroctx64.so.4"), None)


def cost(program: Path, mode: str, threads: int, roctx: Path | None = None) -> float:
    libraries = [f"LD_PRELOAD={roctx}"] if roctx else []
    return figures(run(["env", *libraries, program, mode, str(threads), str(PAIRS)]))["cpu_ns"]


def measure(program: Path, threads: int) -> None:
    contenders = [
        functools.partial(cost, program, mode, threads) for mode in ("empty", "ranges", "callbacks")
    ]
    if AMD_ROCTX:
        contenders.append(functools.partial(cost, program, "ranges", threads, AMD_ROCTX))
    floor, alone, called_back, *amd = interleave(ROUNDS, *contenders)
    label = f"{threads} thread(s):"
    show(f"{label} two empty calls", floor, "ns")
    show(f"{label} no tracer", alone, "ns")
    show(f"{label} no tracer / two empty calls", ratios(alone, floor), "x", at_most=3)
    if amd:
        show(f"{label} no tracer, AMD's ROC-TX", amd[0], "ns")
        show(f"{label} no tracer / AMD's", ratios(alone, amd[0]), "x", at_most=1)
    else:
        print(f"  {label} AMD's ROC-TX is not in {TARGET}/vendor, so it was not measured")
    show(f"{label} counting callback", called_back, "ns")
    show(f"{label} counting callback / two empty calls", ratios(called_back, floor), "x", at_most=6)


def main() -> None:
    empty_calls = build("empty_calls", "-shared", "-fPIC")
    program = build("callback_cost", "-Wl,--no-as-needed", str(empty_calls), "-lroctracer64")
    for threads in (1, 2):
        measure(program, threads)


if __name__ == "__main__":
    main()
