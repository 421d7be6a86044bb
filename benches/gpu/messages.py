"""2^20 messages from one kernel: KERNSCOPE_PRINTF against printf with a FIFO that holds them all."""

import statistics

from bench import Bench
from machine import HERE, BenchError, find_nvcc, output_of

MESSAGES = 1 << 20
# After one that warms up.
TURNS = 5
MOST_PERCENT_OF_PRINTF = 1


def measure_messages(bench: Bench) -> None:
    worker, times, dumps = (bench.work / name for name in ("message_worker", "message-times", "messages"))
    output_of(
        *[find_nvcc(), "-std=c++17", "-O2", "-arch=native", "-o", str(worker), f"{HERE}/message_worker.cu"],
        *[f"-I{bench.dist}/include", f"-L{bench.dist}/lib", f"-Xlinker=-rpath={bench.dist}/lib"],
        "-lkernscope-dump",
    )
    printed = output_of("env", f"ASCEND_DUMP_PATH={dumps}", worker, str(TURNS + 1), times).count("\n")
    # The listing is too large to hold; its last line has the totals.
    last_line = '"$0" dump show "$1" | tail -n 1'
    totals = output_of("sh", "-c", last_line, bench.dist / "bin/kernscope", dumps)
    expected = (TURNS + 1) * MESSAGES
    if printed != expected or not totals.startswith(f"{expected} messages"):
        raise BenchError(f"of {expected} messages, printf gave {printed}, and the dump has {totals}")

    print(f"\n{MESSAGES:,} messages, none lost (median of {TURNS} alternating turns, and range)")
    rows = [line.split() for line in times.read_text().splitlines()[2:]]
    medians = {}
    for name in ("printf", "kernscope"):
        kernel, whole = ([int(row[column]) for row in rows if row[0] == name] for column in (1, 2))
        bench.results.turns.setdefault("messages", {})[name] = kernel
        medians[name] = statistics.median(kernel)
        print(
            f"  {name:10} kernel {medians[name] / 1e6:.3f} ms ({min(kernel) / 1e6:.3f} to "
            f"{max(kernel) / 1e6:.3f}), on the host after {statistics.median(whole) / 1e6:.0f} ms"
        )
    percent = 100 * medians["kernscope"] / medians["printf"]
    bench.add_figure("kernel with 2^20 messages", "kernscope", percent, MOST_PERCENT_OF_PRINTF, "% of printf")
