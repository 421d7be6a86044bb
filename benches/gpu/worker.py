"""One long-lived measured process, and whatever traces it."""

import contextlib
import json
import os
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from configurations import CAPTURE, FLOOR_COUNT, NSYS_OUTPUT, Configuration, Role
from machine import BenchError, output_of

TIMEOUT_S = 90


@dataclass(frozen=True)
class Recording:
    kernels: int
    events: int
    size_bytes: int


class Worker:
    def __init__(self, configuration: Configuration, command: Sequence[str], cpus: set[int], work: Path):
        self.configuration = configuration
        self.name = configuration.name
        self.pid = 0
        self.last_answer = 0
        self._folder = Path(tempfile.mkdtemp(dir=work))
        # Named pipes, because a tracer may relay the standard streams, or add to them.
        self._requests = self._open_pipe("requests")
        self._answers = self._open_pipe("answers")
        pinned = ["taskset", "-c", ",".join(map(str, sorted(cpus))), *command, *configuration.suffix]
        redirected = ["sh", "-c", 'exec "$@" <requests >answers', "sh", *pinned]
        with open(self._folder / "log", "w") as log:
            self.process = subprocess.Popen(
                # Through `env`, a missing tracer fails as any other does: with a status and a message.
                ["env", *configuration.prefix, *redirected],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self._folder,
                env=os.environ | configuration.environment,
                start_new_session=True,
            )

    def await_ready(self) -> None:
        self.pid = self._answer()

    def ask(self, request: str) -> int:
        os.write(self._requests, f"{request}\n".encode())
        return self._answer()

    def quit(self) -> None:
        self.last_answer = self.ask("quit")

    def await_program_s_end(self) -> None:
        """Its tracer may go on for a while."""
        deadline = time.monotonic() + TIMEOUT_S
        while Path(f"/proc/{self.pid}/exe").exists():
            if time.monotonic() > deadline:
                raise self._failure(f"still runs after {TIMEOUT_S} s")
            time.sleep(0.01)

    def await_end(self) -> None:
        try:
            status = self.process.wait(TIMEOUT_S)
        except subprocess.TimeoutExpired:
            raise self._failure(f"still runs after {TIMEOUT_S} s") from None
        if self.configuration.role != Role.PEER and status != 0:
            raise self._failure(f"ended with status {status}")
        if self.configuration.role == Role.PEER and not self._peer_recorded():
            raise self._failure("recorded nothing")

    def floor_count(self) -> int:
        try:
            return int((self._folder / FLOOR_COUNT).read_text())
        except (OSError, ValueError):
            raise self._failure("wrote no count") from None

    def report(self) -> dict[str, Any]:
        program, capture = self.configuration.prefix[0], self._folder / CAPTURE
        report: dict[str, Any] = json.loads(output_of(program, "report", capture, "--json"))
        return report

    def recording(self, expected_kernels: int) -> Recording:
        """What kernscope recorded. A figure counts only if nothing was lost, so anything else is an error."""
        capture = self._folder / CAPTURE
        report = self.report()
        counts = {
            key: sum(row["count"] for row in report[key]) for key in ("kernels", "copies", "calls", "ranges")
        }
        least = 0 if self.configuration.pauses else expected_kernels
        if (
            not least <= counts["kernels"] <= expected_kernels
            or report["lost_records"]
            or not report["complete"]
        ):
            raise self._failure(
                f"recorded {counts['kernels']:,} kernels of {expected_kernels:,}; "
                + ", ".join(f"{key}: {report[key]}" for key in ("complete", "lost_records", "warnings"))
            )
        size = sum(file.stat().st_size for file in capture.rglob("*") if file.is_file())
        return Recording(counts["kernels"], sum(counts.values()), size)

    def close(self) -> None:
        # A program that a tracer put in another process group ends at the end of its input.
        os.close(self._requests)
        os.close(self._answers)
        if self.process.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def _peer_recorded(self) -> bool:
        # A peer that runs inside the worker is named on its command line, and counted by it.
        if self.configuration.suffix:
            return self.last_answer > 0
        # nsys may fail to convert its raw file, which has no bearing on what tracing cost.
        return any(self._folder.glob(f"{NSYS_OUTPUT}*"))

    def _open_pipe(self, name: str) -> int:
        os.mkfifo(self._folder / name)
        return os.open(self._folder / name, os.O_RDWR)

    def _answer(self) -> int:
        deadline = time.monotonic() + TIMEOUT_S
        line = b""
        while not line.endswith(b"\n"):
            status = self.process.poll()
            if select.select([self._answers], [], [], 0.5)[0]:
                line += os.read(self._answers, 4096)
            elif status is not None:
                raise self._failure(f"ended early with status {status}")
            elif time.monotonic() > deadline:
                raise self._failure(f"gave no answer in {TIMEOUT_S} s")
        if not line.strip().isdigit():
            raise self._failure(f"answered {line!r}")
        return int(line)

    def _failure(self, what: str) -> BenchError:
        log = (self._folder / "log").read_text(errors="replace").strip()[-800:]
        return BenchError(f"{self.name} {what}" + "".join(f"\n  | {line}" for line in log.splitlines()))
