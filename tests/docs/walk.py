"""Follows a page as its reader would: step by step, as written, in one shell and one folder.

tests/gpu/check_docs.py uses it too, so it needs only the standard library.
"""

import contextlib
import os
import re
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

POCL, GPU = "pocl", "gpu"
GIVEN = Path(__file__).resolve().with_name("given.sh")
POLL_S = 0.01
ENDED = "The step ended with status"
# The trap sees a failure inside a loop or a list, too.
START = f"set -o pipefail -o errtrace; trap 'failure=$?' ERR; trap : TERM; source '{GIVEN}'"
RUNNERS = {"sh": "source $BLOCK", "python": "python $BLOCK"}


@dataclass(frozen=True)
class Rule:
    """How to treat the steps in which the regular expression `match` is found. Scripts are for bash."""

    match: str
    on: str = ""  # POCL or GPU, if the rule is not for both.
    skip: str = ""  # Why the step is not run.
    before: str = ""  # Makes what the step assumes.
    run: str = ""  # What a reader does with a block of this language. $BLOCK is a file that holds it.
    stays: str = ""  # The step keeps running, as in another shell. The walk goes on once it has said this.
    after: str = ""  # Checks the step's work. $LOG is a file of what the step has said.
    statuses: tuple = (0,)
    says: str = ""  # Must be found in what the step and `after` say.
    as_shown: bool = False  # It must say just what the page shows.
    warns: str = ""  # Matches the warnings that are expected.
    alone: bool = False  # It needs the GPU's counters, and waits until the other steps are done.


def rule_for(step, rules, machine):
    """The first rule that applies, or else one that asks for nothing."""
    applying = (r for r in rules if r.on in ("", machine) and re.search(r.match, step.text, re.MULTILINE))
    return next(applying, Rule(""))


class Walk:
    """Collects `failures` and unexpected `warnings`, so that one step's fault hides no other."""

    def __init__(self, folder, environment, timeout):
        self.failures, self.warnings, self.timings = [], [], []
        self._folder, self._logs = folder / "reader", folder / "logs"
        self._folder.mkdir()
        self._logs.mkdir()
        # With no screen, `view` starts no browser.
        hidden = re.compile(r"(WAYLAND_)?DISPLAY$|BROWSER$|ASCEND_")
        self._environment = {name: str(v) for name, v in environment.items() if not hidden.match(name)}
        self._timeout = timeout
        self._shell = None
        self._scripts = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._end_shell()

    def prepare(self, script):
        status, said = self._execute(script)
        if status != 0:
            self.failures.append(f"preparing `{script}` gave {status}:\n{said.read_text()}")

    def take(self, step, rule):
        if rule.skip:
            return
        began, place = time.monotonic(), f"line {step.line}, `{step.text.splitlines()[0]}`"
        if rule.before:
            self.prepare(rule.before)
        faults, said = self._try(step, rule)
        self.failures += [f"{place}: {fault}\n{said}" for fault in faults[:1]]
        warnings = re.findall(r"^(?:[\w-]+: )?warning: .*", said, re.MULTILINE)
        self.warnings += [f"{place}: {w}" for w in warnings if not (rule.warns and re.search(rule.warns, w))]
        self.timings.append(f"{time.monotonic() - began:.1f} s: {place}")

    def _try(self, step, rule):
        script = rule.run or RUNNERS.get(step.language)
        if not script:
            return ["no rule says how to run it, or why not"], ""
        block = self._logs / f"line-{step.line}.{step.language}"
        block.write_text(step.text + "\n")
        script = f"BLOCK='{block}'\n" + (f"{{ {script}\necho {ENDED} $?; }} &" if rule.stays else script)
        status, log = self._execute(script)
        faults = [] if status in rule.statuses else [f"it gave {status}"]
        if rule.stays:
            self._await(lambda: re.search(f"{rule.stays}|{ENDED}", log.read_text(errors="replace")))
        said = log.read_text(errors="replace")
        if rule.stays and (ENDED in said or not re.search(rule.stays, said)):
            faults.append(f"it did not keep running and say {rule.stays!r}")
        if rule.as_shown and said.strip() != step.shown.strip():
            faults.append("it does not say what the page shows")
        if rule.after and not faults:
            status, check = self._execute(f"LOG='{log}'\n{rule.after}")
            said += check.read_text(errors="replace")
            faults += [] if status == 0 else [f"`{rule.after}` then gave {status}"]
        if not re.search(rule.says, said, re.DOTALL):
            faults.append(f"it did not say {rule.says!r}")
        return faults, said

    def _execute(self, script):
        """Gives the script's status, and the file of its output."""
        self._scripts += 1
        source, log, ending = (self._logs / f"{self._scripts}.{kind}" for kind in ("sh", "log", "status"))
        source.write_text(script + "\n")
        log.touch()
        if self._shell is None:
            self._start_shell()
        self._send(
            f"failure=0; source '{source}' </dev/null >>'{log}' 2>&1; status=$?\n"
            f"echo $((status ? status : failure)) >'{ending}'"
        )

        def status():
            return ending.exists() and ending.read_text()

        if not (self._await(lambda: status() or self._shell.poll() is not None) and status()):
            self._end_shell()
            return f"no status: it ended the shell, or ran for over {self._timeout} s", log
        return int(status()), log

    def _await(self, condition):
        deadline = time.monotonic() + self._timeout
        while not (met := condition()) and time.monotonic() < deadline:
            time.sleep(POLL_S)
        return met

    def _start_shell(self):
        options = {"cwd": self._folder, "env": self._environment, "start_new_session": True}
        self._shell = subprocess.Popen(["bash"], stdin=subprocess.PIPE, bufsize=0, **options)
        self._send(START)

    def _send(self, line):
        self._shell.stdin.write(f"{line}\n".encode())

    def _end_shell(self):
        """Ends all that the page has left running, too."""
        shell, self._shell = self._shell, None
        if shell is None:
            return
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            os.killpg(shell.pid, signal.SIGTERM)
            shell.communicate(b"wait\n", timeout=min(self._timeout, 10))
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
        shell.wait()
