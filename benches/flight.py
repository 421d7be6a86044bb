"""A flight recording of a long launch storm: flat memory and disk, exact totals, and a whole window.

`python3 benches/flight.py --minutes 3` runs a shorter one.
"""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from harness import KERNSCOPE, build, build_storm, figures, run, scratch_capture, show

MIB = 1 << 20
SAMPLE_S = 0.5
# The last third against the second. Disk follows the rate of launches, which varies.
MOST_GROWTH = 1.1


def resident_mib(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / MIB


def folder_mib(folder: Path) -> float:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(FileNotFoundError):
                total += os.stat(os.path.join(parent, name)).st_size
    return total / MIB


def check(what: str, found: object, expected: object) -> bool:
    print(f"  {what:<48} {found} {'' if found == expected else f'MISSED: expected {expected}'}".rstrip())
    return found == expected


def check_capture(path: Path, own: dict[str, float], window_s: int) -> bool:
    report = json.loads(run([KERNSCOPE, "report", path, "--json"]))
    whole = report["whole_run"]
    kernels, steps = (sum(row["count"] for row in whole[key]) for key in ("kernels", "ranges"))
    held = sorted(int(row["name"].split()[1]) for row in report["ranges"] if row["count"])
    # The first step held may have begun before the window.
    query = f"SELECT count(*) FROM kernels WHERE ranges <> '[\"step {held[0]}\"]'"
    in_whole_steps = int(run([KERNSCOPE, "query", path, "--sql", query, "--csv"]).split()[-1])
    span_s = report["devices"][0]["span_ns"] / 1e9
    show("the window's length", [span_s], "s")
    return all(
        [
            check("kernels of the whole run", kernels, int(own["launches"])),
            check("ranges of the whole run", steps, int(own["steps"])),
            check("records lost in the whole run", whole["lost_records"], 0),
            check("the window is complete and long enough", report["complete"] and span_s >= window_s, True),
            check("steps missing from the window", int(own["steps"]) - held[0] - len(held), 0),
            check("kernels in the window's whole steps", in_whole_steps, 100 * (len(held) - 1)),
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    seconds = parser.parse_args().minutes * 60
    window_s = max(1, min(60, int(seconds / 6)))
    build_storm()
    storm = build("endless_storm")
    samples = []
    with scratch_capture() as capture:
        options = ["-o", str(capture.path), "--keep-last", f"{window_s}s"]
        command = [str(KERNSCOPE), "record", *options, "--", str(storm), str(seconds)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as recorder:
            assert recorder.stdout is not None
            pid = int(figures(recorder.stdout.readline())["pid"])
            end = time.monotonic() + seconds - 2 * SAMPLE_S
            while time.monotonic() < end and recorder.poll() is None:
                samples.append((resident_mib(recorder.pid), resident_mib(pid), folder_mib(capture.path)))
                time.sleep(SAMPLE_S)
            output, errors = recorder.communicate()
        if recorder.returncode != 0:
            sys.exit(f"the recording gave {recorder.returncode}:\n{errors}")
        own = figures(output)
        show(f"launches, with --keep-last {window_s}s", [own["launches"] / seconds / 1000], "k/s")
        third = len(samples) // 3
        names = ["the recorder's memory", "the program's memory", "the folder"]
        for name, series in zip(names, zip(*samples, strict=True), strict=True):
            show(f"{name}, at most", [max(series)], "MiB")
            growth = statistics.mean(series[2 * third :]) / statistics.mean(series[third : 2 * third])
            show(f"{name}, last third / second", [growth], "x", at_most=MOST_GROWTH)
        if not check_capture(capture.path, own, window_s):
            sys.exit(1)


if __name__ == "__main__":
    main()
