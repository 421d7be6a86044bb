"""Runs the three commands, and reads what they write."""

import csv
import json
import os
import subprocess
from pathlib import Path
from typing import Any

from foreign import inputs
from support.commands import kernscope, run, wait_until
from support.paths import DIST

ROCPROF, ROCPROFV2, ROCSYS = (DIST / "bin" / name for name in ["rocprof", "rocprofv2", "rocsys"])
PROGRAMS = Path(__file__).resolve().parent / "programs"
Result = subprocess.CompletedProcess[str]


def rocprof(*words: object, env: dict[str, str] | None = None, status: int = 0) -> Result:
    return run(ROCPROF, *words, env=os.environ | (env or {}), status=status)


def rocprofv2(*words: object, env: dict[str, str] | None = None, status: int = 0) -> Result:
    return run(ROCPROFV2, *words, env=os.environ | (env or {}), status=status)


def written(text: str, name: str = "input.txt") -> str:
    Path(name).write_text(text)
    return name


def rows(pattern: str) -> list[dict[str, str]]:
    """Of the one file that matches. Each row must be as wide as the header."""
    [file] = Path().glob(pattern)
    with open(file, newline="") as text:
        header, *lines = filter(None, csv.reader(text))
    return [dict(zip(header, line, strict=True)) for line in lines]


def column(pattern: str, name: str) -> list[str]:
    return [row[name] for row in rows(pattern)]


def reported_kernels(path: str) -> dict[str, int]:
    report: dict[str, Any] = json.loads(kernscope("report", path, "--json").stdout)
    return {kernel["name"]: kernel["count"] for kernel in report["kernels"]}


def real(name: str) -> Path:
    """A file of AMD's tools, or of their users."""
    return inputs.real(f"rocprof/{name}")


def reach(gate: str) -> int:
    file = Path(f"{gate}.reached")
    return int(wait_until(lambda: file.exists() and file.read_text(), f"the program to reach {gate}"))
