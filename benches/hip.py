"""The cost of a HIP call that gives an activity record, beside a hook that only reads the clock twice.

It runs the real HIP 6.3.3 over the tests' stand-in for the kernel driver, and measures the host alone.
"""

import sys
from pathlib import Path

from harness import ROOT, TARGET, Command, build, figures, interleave, ratios, run, show

CALLS = 2_000_000
ROUNDS = 9
HIP = TARGET / "vendor/hip6/lib"


def get_device_command() -> tuple[Command, Path]:
    """What must come before any command that uses HIP, and the program."""
    driver = run(
        ["env", "-C", ROOT / "tests", sys.executable, "-c", "import amd.runtimes as r; print(r.driver())"]
    )
    linking = ["-Wl,--no-as-needed,--allow-shlib-undefined", f"-L{HIP}", f"-Wl,-rpath,{HIP}"]
    program = build("get_device", *linking, "-lamdhip64", "-lroctracer64")
    return ["env", f"LD_PRELOAD={driver.strip()}"], program


def main() -> None:
    if not HIP.exists():
        print("  skipped: HIP 6.3.3 is not installed")
        return
    setting, program = get_device_command()

    def cost(mode: str) -> float:
        return figures(run([*setting, program, mode, str(CALLS)]))["cpu_ns"]

    untraced, minimal, activity = interleave(
        ROUNDS, lambda: cost("untraced"), lambda: cost("minimal"), lambda: cost("activity")
    )
    show("hipGetDevice", untraced, "ns")
    show("with a minimal hook", minimal, "ns")
    show("with activity records", activity, "ns")
    show("activity records / minimal hook", ratios(activity, minimal), "x", at_most=1.25)


if __name__ == "__main__":
    main()
