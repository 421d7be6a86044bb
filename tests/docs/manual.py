"""Reads the manual: its pages, their fenced blocks, and the commands in those."""

import functools
import re
import subprocess
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted(
    str(path.relative_to(ROOT))
    for pattern in ("README.md", "docs/*.md", "examples/*/README.md")
    for path in ROOT.glob(pattern)
)
FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.DOTALL | re.MULTILINE)
COMMANDS = ("kernscope", "rocprof", "rocprofv2", "rocsys", "show_kernel_debug_data")


@dataclass(frozen=True)
class Step:
    """One command of an `sh` or `console` block, or a whole block of any other language."""

    line: int
    language: str
    text: str
    shown: str = ""  # What a `console` block has after the command.


@functools.cache
def is_whole(command):
    if command.endswith("\\"):
        return False
    parsed = subprocess.run(["bash", "-n"], input=command, text=True, capture_output=True, check=False)
    return parsed.returncode == 0 and not parsed.stderr


def commands_in(block, first_line, prompt):
    lines = list(enumerate(block.splitlines(), first_line))
    while lines:
        number, command = lines.pop(0)
        if not command.strip() or command.startswith("#"):
            continue
        command = command.removeprefix(prompt)
        while lines and not is_whole(command):
            command += "\n" + lines.pop(0)[1]
        shown = []
        while prompt and lines and not lines[0][1].startswith(prompt):
            shown.append(lines.pop(0)[1])
        yield Step(number, "sh", command, "\n".join(shown))


def steps_in(markdown):
    """A `text` block is an output or a diagram, and so no step, unless it begins a line with a command."""
    steps = []
    for fence in FENCE.finditer(markdown):
        language, block = fence[2], textwrap.dedent(fence[3])
        line = markdown.count("\n", 0, fence.start(3)) + 1
        if language in ("sh", "console"):
            steps += commands_in(block, line, "$ " if language == "console" else "")
        elif language != "text" or re.search(rf"^(\$|{'|'.join(COMMANDS)}) ", block, re.MULTILINE):
            steps.append(Step(line, language, block))
    return steps


def read(page):
    return (ROOT / page).read_text()
