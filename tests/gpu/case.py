"""What a check_*.py file works with: the @gpu_case mark, and the Case handed to each function.

A failed expectation is noted and the case goes on, so that one run on a GPU shows all that is wrong.
"""

import importlib.util
import json
import sys
import textwrap
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from compiler import PROGRAMS
from process import TIMEOUT_S, Process

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
ALONE = "alone"
CASES = []
# The first import of PyTorch on a machine reads gigabytes from disk.
IMPORT_TIMEOUT_S = 120


@dataclass
class Definition:
    name: str
    function: Callable
    turn: str
    slow: bool
    needs: tuple
    prepares: bool


def gpu_case(turn="", slow=False, needs=(), prepares=False):
    """Marks a function as a case.

    Cases of the same `turn` run at once; processes take the GPU in time slices, so a case that
    measures durations asks for ALONE. `slow` cases start first. `needs` names Python modules.
    A case that `prepares` runs ALONE only from its call of `await_turn`, and until then beside others.
    """

    def register(function):
        name = f"{function.__module__.removeprefix('check_')}.{function.__name__}"
        CASES.append(Definition(name, function, turn, slow, tuple(needs), prepares))
        return function

    return register


class Skip(Exception):
    """This machine lacks something that the case needs."""


def need_module(name):
    spec = importlib.util.find_spec(name)
    if spec is None:
        raise Skip(f"needs the Python module {name}")
    return spec


def with_cupti_12():
    """The environment that picks Triton's copy."""
    folder = Path(need_module("triton").origin).parent / "backends/nvidia/lib/cupti"
    libraries = sorted(folder.glob("libcupti.so.12*"))
    if not libraries:
        raise Skip(f"needs a CUDA 12 CUPTI in {folder}")
    return {"KERNSCOPE_CUPTI": libraries[0]}


def python_program(name):
    return [sys.executable, PROGRAMS / name]


def standing_by(name):
    """As `python_program`, but it says "ready" once PyTorch is imported, and waits for `Case.play`."""
    return [*python_program("stand_by.py"), PROGRAMS / name]


def shorten(text, limit):
    return text if len(text) <= limit else f"{text[: limit // 2]} [...] {text[-limit // 2 :]}"


class Case:
    def __init__(self, definition, kernscope, compiler, folder):
        self.name = definition.name
        self.kernscope = kernscope
        self.folder = folder
        self.capture = folder / "run.kscope"
        self.failures = []
        self.skipped = None
        # Set by the case, and by the runner.
        self.prepared, self.has_turn = threading.Event(), threading.Event()
        self._definition = definition
        self._compiler = compiler
        self._notes = []
        self._processes = []
        self._began = self._seconds = 0.0

    # Running things.

    def program(self, source, *flags):
        """The executable built from programs/SOURCE."""
        return self._compiler.start(source, *flags).result()

    def start(self, *command, env=None):
        process = Process(command, env or {}, self.folder / f"command-{len(self._processes) + 1}")
        self._processes.append(process)
        return process

    def finish(self, process, status=0, timeout=TIMEOUT_S):
        self.equal(f"exit status of {shorten(str(process), 160)}", process.wait(timeout), status)
        return process

    def run(self, *command, env=None, status=0, timeout=TIMEOUT_S):
        return self.finish(self.start(*command, env=env), status, timeout)

    def await_turn(self, *processes):
        """Waits until each has said "ready", and then until the GPU is this case's alone."""
        for process in processes:
            process.await_fact("ready", IMPORT_TIMEOUT_S)
        self.prepared.set()
        self.has_turn.wait()
        self._began = time.monotonic()

    def play(self, process):
        """Runs a program that is `standing_by` to its end."""
        process.send("go")
        return self.finish(process)

    def start_recording(self, *command, options=(), env=None):
        return self.start(self.kernscope, "record", "-o", self.capture, *options, "--", *command, env=env)

    def record(self, *command, options=(), env=None, status=0, timeout=TIMEOUT_S):
        return self.finish(self.start_recording(*command, options=options, env=env), status, timeout)

    def report(self, *options):
        """`report --json` of the case's capture."""
        report = json.loads(self.run(self.kernscope, "report", self.capture, "--json", *options).stdout)
        for warning in report["warnings"]:
            self.note(f"report warns: {warning}")
        return report

    # Expectations. Each returns whether it held.

    def expect(self, what, holds, expected, got):
        if not holds:
            self.failures.append(f"{what}\n  expected: {expected}\n  got:      {got}")
        return bool(holds)

    def equal(self, what, got, expected):
        holds = got == expected
        if not holds and isinstance(got, dict) and isinstance(expected, dict):
            differing = [key for key in {**expected, **got} if got.get(key) != expected.get(key)]
            what += " (entries that differ)"
            got, expected = ({key: side.get(key) for key in differing} for side in (got, expected))
        return self.expect(what, holds, expected, got)

    def between(self, what, got, low, high):
        return self.expect(what, got is not None and low <= got <= high, f"{low:,} to {high:,}", got)

    def none(self, what, offenders):
        offenders = list(offenders)
        return self.expect(what, not offenders, "none", f"{len(offenders)}, first {offenders[:3]}")

    def note(self, text):
        """Keeps a finding for the log."""
        self._notes.append(text)

    # For the runner.

    def execute(self):
        self._began = time.monotonic()
        try:
            self.folder.mkdir(parents=True)
            for module in self._definition.needs:
                need_module(module)
            self._definition.function(self)
        except Skip as reason:
            self.skipped = str(reason)
        except Exception as error:  # One case's fault must not stop the rest.
            frames = [
                f for f in traceback.extract_tb(error.__traceback__) if f.filename.startswith(str(HERE))
            ]
            places = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames[1:])
            self.failures.append(f"stopped by {type(error).__name__}: {error}\n  at {places}")
        finally:
            for process in self._processes:
                process.kill_group()
            self.prepared.set()
        self._seconds = time.monotonic() - self._began
        return self

    def headline(self):
        verdict = "FAIL" if self.failures else "skip" if self.skipped else "ok"
        return f"{verdict:4} {self.name} ({self._seconds:.1f} s){f': {self.skipped}' if self.skipped else ''}"

    def details(self, brief=False):
        limit = 500 if brief else 20_000
        parts = [shorten(text, limit) for text in [*self.failures, *dict.fromkeys(self._notes)]]
        for process in self._processes if self.failures else []:
            if not brief:
                parts.append(f"$ {process}\n  status {process.status}, said {shorten(process.stdout, 1000)}")
            # A report's warnings are among the notes already.
            if process.stderr and not (brief and "report" in process.command and process.status == 0):
                stderr = textwrap.indent(shorten(process.stderr.rstrip(), limit), "  | ")
                parts.append(f"stderr of {Path(process.command[0]).name}:\n{stderr}")
        return textwrap.indent("\n".join(parts), "    ")
