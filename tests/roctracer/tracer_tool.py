"""Runs a program under the tracer tool, and reads its files by the documented line formats."""

import os
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

from support.commands import run
from support.paths import DIST, VENDOR

TOOL = DIST / "lib/roctracer/libroctracer_tool.so"
PROGRAMS = Path(__file__).resolve().parent / "programs"
AMD_HEADERS = VENDOR / "triton/triton/backends/amd/include"

SPAN = r"(?P<begin>\d+):(?P<end>\d+)"
THREAD = r"(?P<pid>\d+):(?P<tid>\d+)"
CALL = rf"{SPAN} {THREAD} (?P<name>\w+)\((?P<arguments>.*?)\)"
FORMATS = {
    "roctx_trace": rf'(?P<time>\d+) {THREAD} (?P<op>\d):(?P<id>\d+):"(?P<message>.*)"',
    "hip_api_trace": rf"{CALL}(?: kernel=(?P<kernel>.+))? :(?P<correlation>\d+)",
    "hsa_api_trace": rf"{CALL} = (?P<result>-?\w+) :(?P<correlation>\d+)",
    "hcc_ops_trace": rf"{SPAN} (?P<device>\d+):(?P<queue>\d+) (?P<name>.+):(?P<correlation>\d+):(?P<pid>\d+)",
    "async_copy_trace": rf"{SPAN} async-copy:(?P<correlation>\d+):(?P<pid>\d+)",
    "hsa_handles": r"(?P<handle>0x[0-9a-f]+) agent (?P<kind>cpu|gpu)",
    "begin_ts_file": r"(?P<time>\d+)",
}


def tool_environment(base=None, **variables):
    """Preloads the tool after whatever `base` preloads. A variable that is None stays unset."""
    base = base or {}
    preload = f"{base.get('LD_PRELOAD', '')} {TOOL}".strip()
    shutil.rmtree("out", ignore_errors=True)
    Path("out").mkdir()
    everything = os.environ | base | {"LD_PRELOAD": preload, "ROCP_OUTPUT_DIR": "out"} | variables
    return {name: str(value) for name, value in everything.items() if value is not None}


def lines(name):
    """The lines of every process's file, with their fields as attributes."""
    parsed = []
    for file in sorted(Path("out").glob(f"*_{name}.txt")):
        for line in file.read_text(errors="replace").splitlines():
            fields = re.fullmatch(FORMATS[name], line)
            assert fields, f"{file}: {line}"
            values = {
                key: int(text) if text and text.isdigit() else text
                for key, text in fields.groupdict().items()
            }
            assert file.name.startswith(f"{values.get('pid', file.name.split('_')[0])}_")
            parsed.append(SimpleNamespace(**values))
    return parsed


def files():
    return {file.stem.split("_", 1)[1] for file in Path("out").iterdir()}


def trace(command, base=None, status=0, **variables):
    return run(*command, status=status, env=tool_environment(base, **variables))
