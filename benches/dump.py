"""`show_kernel_debug_data` against copying its own output, and its peak memory.

The inputs are synthetic, and come from the generator that the vendor's tool was measured with.
Give sizes in MiB to replace the usual two.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import DIST, ROOT, TARGET, Command, interleave, ratios, run, show

GENERATOR = ROOT.parent / "shared" / "data" / "ascend" / "make_dump.py"
DROP_IN = DIST / "bin" / "show_kernel_debug_data"


def milliseconds(command: Command, stdout: Path) -> float:
    with stdout.open("wb") as file:
        start = time.perf_counter()
        subprocess.run(command, stdout=file, check=True)
        return 1000 * (time.perf_counter() - start)


def peak_mib(command: Command) -> float:
    """Polls, because the figure that `wait` gives would start at this interpreter's own size."""
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
            peak = max([peak, *(int(line.split()[1]) for line in lines if line.startswith("VmHWM"))])
            time.sleep(0.001)
    return peak / 1024


def measure(kind: str, mib: int, at_most: float, scratch: Path) -> None:
    dump, original, output = scratch / "dump", scratch / "original", scratch / "output"
    run([sys.executable, GENERATOR, "bench", kind, dump, "--mib", str(mib)])
    original.mkdir()
    milliseconds([DROP_IN, dump, original], original / "stdout")

    def afresh(command: Command) -> float:
        shutil.rmtree(output, ignore_errors=True)
        output.mkdir()
        # Neither contender should pay for writing the other's output back.
        os.sync()
        return milliseconds(command, output / "messages")

    copied = original if kind == "tensor" else original / "stdout"
    # A round at the larger size writes 9 GB.
    rounds = 9 if mib <= 64 else 3
    ours, floor = interleave(
        rounds, lambda: afresh([DROP_IN, dump, output]), lambda: afresh(["cp", "-r", copied, output])
    )
    show(f"{kind}, {mib} MiB: show_kernel_debug_data", ours, "ms")
    show(f"{kind}, {mib} MiB: cp -r of its output", floor, "ms")
    show(f"{kind}, {mib} MiB: ratio", ratios(ours, floor), "x", at_most=at_most)
    show(f"{kind}, {mib} MiB: peak memory", [peak_mib([DROP_IN, dump, output])], "MiB", at_most=64)


def main() -> None:
    if not GENERATOR.exists():
        print(f"  skipped: the generator of the inputs, {GENERATOR}, is missing")
        sys.exit(1 if "CI" in os.environ else 0)
    for mib in [int(size) for size in sys.argv[1:]] or [64, 640]:
        for kind, at_most in (("tensor", 2), ("printf", 10)):
            # Under the target folder, because the temporary folder may be in memory.
            with tempfile.TemporaryDirectory(dir=TARGET) as scratch:
                measure(kind, mib, at_most, Path(scratch))


if __name__ == "__main__":
    main()
