"""A run of `kernscope record` that a test can steer."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

from support.capture import Capture
from support.commands import TIMEOUT, wait_until
from support.paths import KERNSCOPE


class Recording(Capture):
    """Starts the recorder in the current folder, as the leader of a new session.

    Output goes to files rather than pipes, which a process that outlives the recorder would hold open.
    """

    def __init__(self, label, command, *options, output="run.kscope", env=None, launcher=(), **popen):
        super().__init__(Path(output).absolute())
        self._stdout, self._stderr = Path(f"{label}.stdout").absolute(), Path(f"{label}.stderr").absolute()
        with self._stdout.open("wb") as stdout, self._stderr.open("wb") as stderr:
            self.recorder = subprocess.Popen(
                [*launcher, KERNSCOPE, "record", "-o", output, *options, "--", *command],
                env=os.environ | (env or {}),
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
                **{"stdin": subprocess.DEVNULL, **popen},
            )

    @property
    def stdout(self):
        return self._stdout.read_text(errors="replace")

    @property
    def stderr(self):
        return self._stderr.read_text(errors="replace")

    def reach(self, gate):
        """Waits until a puppet stands at `gate`, and gives its pid."""
        file = Path(f"{gate}.reached")

        def pid():
            assert self.recorder.returncode is not None or self.recorder.poll() is None, self.stderr
            return file.exists() and file.read_text()

        return int(wait_until(pid, f"the program to reach {gate}"))

    def open(self, gate):
        Path(f"{gate}.open").touch()

    def finish(self, status=0):
        """Waits for the recorder, which must exit with `status`."""
        assert self.recorder.wait(TIMEOUT) == status, self.stderr
        return self

    def signal_group(self, number):
        os.killpg(self.recorder.pid, number)

    def clean_up(self):
        with contextlib.suppress(ProcessLookupError):
            self.signal_group(signal.SIGKILL)
        self.recorder.wait(TIMEOUT)
