"""Peak resident memory, which must not grow with the length of the run."""

import re
import subprocess
import time
from pathlib import Path

from harness import Command, build_storm, figures, run, scratch_capture, show


def peak_mib_until_exit(process: subprocess.Popen[str]) -> float:
    """Polls, because the figure that `wait` gives would include the recorder's child."""
    peak = 0.0
    while process.poll() is None:
        if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
            peak = int(found[1]) / 1024
        time.sleep(0.005)
    return peak


def measure(storm: Path, launches: int) -> None:
    command: Command = [storm, str(launches)]
    untraced = figures(run(command))["peak_mib"]
    with scratch_capture() as capture:
        pipe = subprocess.PIPE
        with subprocess.Popen(capture.recording(command), stdout=pipe, stderr=pipe, text=True) as recorder:
            in_recorder = peak_mib_until_exit(recorder)
            output, _ = recorder.communicate()
        capture.events("kernels", launches)
    show(
        f"{launches:,} kernels: added to the program",
        [figures(output)["peak_mib"] - untraced],
        "MiB",
        at_most=64,
    )
    show(f"{launches:,} kernels: the recorder", [in_recorder], "MiB", at_most=128)


def main() -> None:
    storm = build_storm()
    for launches in (1_000_000, 10_000_000):
        measure(storm, launches)


if __name__ == "__main__":
    main()
