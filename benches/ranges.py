"""The cost of a recorded ROC-TX push and pop, beside the two clock readings that it cannot avoid."""

from harness import build, figures, interleave, ratios, recorded_figures, run, show

PAIRS = 2_000_000
ROUNDS = 9


def measure(program: str, threads: int) -> None:
    size = [str(threads), str(PAIRS)]
    floor, recorded = interleave(
        ROUNDS,
        lambda: figures(run([program, "clock", *size]))["pair_ns"],
        lambda: recorded_figures([program, "ranges", *size], "ranges", threads * PAIRS)["pair_ns"],
    )
    show(f"{threads} thread(s): two clock readings", floor, "ns")
    show(f"{threads} thread(s): push and pop", recorded, "ns")
    show(f"{threads} thread(s): push and pop / two clock readings", ratios(recorded, floor), "x", at_most=2.5)


def main() -> None:
    program = str(build("push_pop"))
    for threads in (1, 2):
        measure(program, threads)


if __name__ == "__main__":
    main()
