"""A command under test. Its output goes to files, and no wait on it is endless."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import time

TIMEOUT_S = 60
POLL_S = 0.005


class Process:
    def __init__(self, command, environment, stem):
        self.command = [str(word) for word in command]
        self._stdout = stem.with_suffix(".stdout")
        self._stderr = stem.with_suffix(".stderr")
        with open(self._stdout, "w") as stdout, open(self._stderr, "w") as stderr:
            self._child = subprocess.Popen(
                self.command,
                stdin=subprocess.PIPE,
                stdout=stdout,
                stderr=stderr,
                env={**os.environ, **{key: str(value) for key, value in environment.items()}},
                cwd=stem.parent,
                start_new_session=True,
                bufsize=0,
            )

    def __str__(self):
        return shlex.join(self.command)

    @property
    def stdout(self):
        return self._stdout.read_text(errors="replace")

    @property
    def stderr(self):
        return self._stderr.read_text(errors="replace")

    @property
    def status(self):
        """None while it runs."""
        return self._child.poll()

    def facts(self):
        """What the program has said so far: the JSON objects that it printed, one to a line, merged."""
        lines = self.stdout.split("\n")[:-1]
        return {k: v for line in lines if line.startswith("{") for k, v in json.loads(line).items()}

    def await_fact(self, key, timeout=TIMEOUT_S):
        deadline = time.monotonic() + timeout
        while True:
            status, facts = self.status, self.facts()
            if key in facts:
                return facts[key]
            if status is not None:
                raise RuntimeError(f"ended with status {status} before it said {key!r}: {self}")
            if time.monotonic() > deadline:
                raise TimeoutError(f"did not say {key!r} within {timeout} s: {self}")
            time.sleep(POLL_S)

    def send(self, line):
        self._child.stdin.write(f"{line}\n".encode())

    def wait(self, timeout=TIMEOUT_S):
        """Ends its input, and returns its status."""
        self._child.stdin.close()
        try:
            return self._child.wait(timeout)
        except subprocess.TimeoutExpired:
            raise TimeoutError(f"still running after {timeout} s: {self}") from None

    def kill_group(self):
        if self.status is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._child.pid, signal.SIGKILL)
