"""What a paused recording costs an OpenCL launch, a HIP call, and a process that does nothing."""

import subprocess
import sys
import time
from pathlib import Path

from harness import KERNSCOPE, Command, build_storm, figures, interleave, ratios, run, scratch_capture, show
from hip import HIP, get_device_command

LAUNCHES, CALLS = 100_000, 2_000_000
ROUNDS = 21
IDLE_S = 5


def paused(capture: Path, command: Command) -> Command:
    return [KERNSCOPE, "record", "-o", capture, "--start-paused", "--", *command]


def compare(what: str, command: Command, figure: str, setting: Command = ()) -> None:
    def untraced() -> float:
        return figures(run([*setting, *command]))[figure]

    def dormant() -> float:
        with scratch_capture() as capture:
            return figures(run([*setting, *paused(capture.path, command)]))[figure]

    first, second, ours = interleave(ROUNDS, untraced, untraced, dormant)
    show(f"{what}, untraced", first, "ns")
    show("  untraced again / untraced", ratios(second, first), "x")
    show("  dormant / untraced", ratios(ours, first), "x")


def processor_ns(pid: int) -> int:
    return sum(int(file.read_text().split()[0]) for file in Path(f"/proc/{pid}/task").glob("*/schedstat"))


def measure_idle() -> None:
    code = (
        "import ctypes, os; ctypes.CDLL('libOpenCL.so.1').clGetPlatformIDs(0, None, (ctypes.c_uint * 1)());"
    )
    code += "ctypes.CDLL('librocprofiler-sdk-roctx.so').roctxProfilerPause(0);"
    code += "print(os.getpid(), flush=True); os.read(0, 1)"
    with scratch_capture() as capture:
        command = paused(capture.path, [sys.executable, "-c", code])
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as recorder:
            assert recorder.stdout
            pids = {"the helper thread": int(recorder.stdout.readline()), "the recorder": recorder.pid}
            time.sleep(1)
            before = {name: processor_ns(pid) for name, pid in pids.items()}
            time.sleep(IDLE_S)
            for name, pid in pids.items():
                show(f"{name}, of one core", [(processor_ns(pid) - before[name]) / IDLE_S / 1e7], "%")


def main() -> None:
    compare("an OpenCL launch", [build_storm(), str(LAUNCHES)], "launch_ns")
    if HIP.exists():
        setting, program = get_device_command()
        compare("hipGetDevice", [program, "untraced", str(CALLS)], "cpu_ns", setting)
    measure_idle()


if __name__ == "__main__":
    main()
