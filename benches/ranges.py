"""The cost of a recorded ROC-TX push and pop, beside the two clock readings that it cannot avoid.

The target is for the traced thread's own CPU time, in bursts that fit in the ring. A flood that never
rests goes at the recorder's pace instead, and is shown in wall time.
"""

from harness import build, figures, interleave, ratios, recorded_figures, run, show

BURSTS = 20
PAIRS_IN_BURST = 50_000
ROUNDS = 9


def measure(program: str, threads: int) -> None:
    in_bursts = [str(threads), str(BURSTS), str(PAIRS_IN_BURST)]
    in_flood = [str(threads), "1", str(BURSTS * PAIRS_IN_BURST)]
    ranges = threads * BURSTS * PAIRS_IN_BURST
    floor, recorded, flood = interleave(
        ROUNDS,
        lambda: figures(run([program, "clock", *in_bursts]))["cpu_ns"],
        lambda: recorded_figures([program, "ranges", *in_bursts], "ranges", ranges)["cpu_ns"],
        lambda: recorded_figures([program, "ranges", *in_flood], "ranges", ranges)["wall_ns"],
    )
    show(f"{threads} thread(s): two clock readings", floor, "ns")
    show(f"{threads} thread(s): push and pop", recorded, "ns")
    show(f"{threads} thread(s): push and pop / two clock readings", ratios(recorded, floor), "x", at_most=2.5)
    show(f"{threads} thread(s): push and pop in a flood, wall time", flood, "ns")


def main() -> None:
    program = str(build("push_pop"))
    for threads in (1, 2):
        measure(program, threads)


if __name__ == "__main__":
    main()
