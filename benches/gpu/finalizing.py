"""Whether cuptiFinalize is safe: programs that check their results, under finalizing.cpp.

Only plain disabling, which kernscope relies on, must work. The other outcomes are printed.
"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import machine
from bench import Bench

PROGRAMS = machine.HERE.parents[1] / "tests/gpu/programs"
SECONDS = "6"
TIMEOUT_S = 45
PYTORCH = "PyTorch"
# Scenes of restless.cu, a thread each, and the endings to try with them.
TRIALS = {
    PYTORCH: ["disable", "exit", "exit"],
    "launches launches launches launches": ["disable", "exit", "thread"],
    "replays": ["disable", "exit"],
    "captures": ["disable", "exit"],
    "device_waits launches replays": ["disable", "idle"],
    "handshakes": ["disable", "exit", "late"],
}


def try_finalizing(bench: Bench) -> None:
    library, restless = machine.build_floor(bench.work, "finalizing"), bench.work / "restless"
    words = [
        "-std=c++17",
        "-arch=native",
        "-o",
        str(restless),
        f"{PROGRAMS}/restless.cu",
        "-ldl",
        "-lpthread",
    ]
    machine.output_of(machine.find_nvcc(), *words)

    def outcome(scenes: str, ending: str) -> str:
        command = [str(restless), SECONDS, *scenes.split()]
        if scenes == PYTORCH:
            command = [sys.executable, f"{PROGRAMS}/restless_torch.py", SECONDS]
        tally = Path(tempfile.mkdtemp(dir=bench.work), "tally")
        variables = {"CUDA_INJECTION64_PATH": str(library), "ENDING": ending, "TALLY_FILE": str(tally)}
        verdict = run_to_end(command, variables)
        if ending == "disable" and verdict != "right":
            bench.results.add_error(f"with {scenes}, plain disabling gave: {verdict}")
        return f"{scenes}, {ending}: {verdict}\n    {tally.read_text() if tally.exists() else 'no window'}"

    # The programs compute little, and take the GPU in turns.
    with ThreadPoolExecutor(8) as pool:
        trials = [pool.submit(outcome, scenes, ending) for scenes in TRIALS for ending in TRIALS[scenes]]
        for trial in trials:
            print(trial.result())


def run_to_end(command: list[str], variables: dict[str, str]) -> str:
    # The programs end early at the end of their input.
    reader, writer = os.pipe()
    try:
        result = subprocess.run(
            command,
            stdin=reader,
            capture_output=True,
            text=True,
            env=os.environ | variables,
            timeout=TIMEOUT_S,
        )
    except subprocess.TimeoutExpired:
        return "hung"
    finally:
        os.close(reader)
        os.close(writer)
    if result.returncode == 0:
        return "right"
    causes = (
        line for line in result.stderr.splitlines() if any(s in line for s in ("CUDA", "line", "counted"))
    )
    cause = next((line for line in causes if not line.startswith(" ")), result.stdout.strip()[-40:])
    return f"status {result.returncode}, {cause[:100]}"
