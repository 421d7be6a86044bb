"""Running commands and waiting for things, always with a time limit."""

import subprocess
import time

from support.paths import KERNSCOPE

# Long enough for a loaded machine: it only turns a hang into a failure.
TIMEOUT = 120


def run(*command, status=0, **options):
    """Runs a command, which must exit with `status`."""
    options = {"stdin": subprocess.DEVNULL, "errors": "replace", **options}
    result = subprocess.run(command, capture_output=True, timeout=TIMEOUT, **options)
    assert result.returncode == status, f"{command} gave {result.returncode}:\n{result.stderr}"
    return result


def kernscope(*arguments, **options):
    return run(KERNSCOPE, *arguments, **options)


def wait_until(condition, what):
    """Gives the first true value that `condition` returns."""
    deadline = time.monotonic() + TIMEOUT
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.01)
    return value
