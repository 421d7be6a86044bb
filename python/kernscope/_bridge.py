"""Dask's client for `kernscope report --scheduler`, which starts it with a socket as its standard input.

The command sends a count, and that many tasks, each after its length. Frames go back: a kind, an index, a
length and the content. Numbers have 8 bytes, the lowest first. The kinds are `A` for an answer, `K` for a
task that killed its workers, `N` for a note and `E` for the error that ends it all. When the socket closes,
this process leaves.
"""

from __future__ import annotations

import contextlib
import json
import logging
import os
import queue
import socket
import struct
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import _dask
from ._native import Error

SILENT_SECONDS = 3
SECONDS_TO_LEAVE = 2
# For Dask to give its own reason first.
GRACE_SECONDS = 1


class Bridge:
    def __init__(self) -> None:
        self.socket = socket.socket(fileno=0)
        self.sending = threading.Lock()
        self.rounds: queue.SimpleQueue[list[bytes]] = queue.SimpleQueue()
        self.client: Any = None

    def send(self, kind: bytes, index: int, content: bytes) -> None:
        with self.sending, contextlib.suppress(OSError):
            self.socket.sendall(struct.pack("<cQQ", kind, index, len(content)) + content)

    def say(self, text: str, kind: bytes = b"N") -> None:
        self.send(kind, 0, text.encode(errors="replace"))

    def listen(self) -> None:
        stream = self.socket.makefile("rb")

        def number() -> int:
            return int(struct.unpack("<Q", stream.read(8))[0])

        try:
            while True:
                self.rounds.put([stream.read(number()) for _ in range(number())])
        finally:
            # The scheduler cancels the tasks of a client that has left.
            with contextlib.suppress(Exception):
                self.client.close(timeout=SECONDS_TO_LEAVE)
            os._exit(0)

    def connect(self, address: str) -> None:
        from distributed import Client

        def failure(reason: object) -> str:
            cure = "give the address that `dask scheduler` printed"
            return f"cannot reach a Dask scheduler at {address} ({reason}); {cure}"

        patience = _dask.patience()
        note = f"no answer yet from the scheduler at {address}; trying for {patience:g} s"
        timers = [
            threading.Timer(SILENT_SECONDS, self.say, [note]),
            # Dask waits for ever on a port that is open but no scheduler's, such as the dashboard's.
            threading.Timer(patience + GRACE_SECONDS, self.say, [failure("none answers there"), b"E"]),
        ]
        for timer in timers:
            timer.start()
        try:
            self.client = Client(address)
        except Exception as error:
            raise Error(failure(str(error) or "none answers there")) from None
        finally:
            for timer in timers:
                timer.cancel()

    def serve(self) -> None:
        while True:
            for index, answer in _dask.run(self.client, self.say, self.rounds.get()):
                self.send(b"K" if answer is None else b"A", index, answer or b"")


def written(file: Path, say: Callable[[str], None]) -> bytes:
    """A job script may have only just started the scheduler. Dask itself would wait for ever."""
    deadline = None
    while deadline is None or time.monotonic() < deadline:
        with contextlib.suppress(FileNotFoundError):
            if content := file.read_bytes():
                return content
        if deadline is None:
            deadline = time.monotonic() + _dask.patience()
            say(f"no scheduler has written {file} yet; waiting up to {_dask.patience():g} s for one")
        time.sleep(0.1)
    return file.read_bytes()


def address_in(file: str, say: Callable[[str], None]) -> str:
    cure = "give the file that `dask scheduler --scheduler-file FILE` wrote"
    try:
        address = json.loads(written(Path(file), say))["address"]
    except OSError as error:
        raise Error(f"cannot read {file}: {error.strerror}; {cure}") from None
    except (ValueError, LookupError, TypeError):
        address = None
    if not address or not isinstance(address, str):
        raise Error(f"{file} names no scheduler; {cure}")
    return address


def main(kind: str, scheduler: str) -> None:
    # Dask logs, with tracebacks, the failures that the command puts into words.
    logging.disable()
    bridge = Bridge()
    listener = threading.Thread(target=bridge.listen)
    listener.start()
    try:
        bridge.connect(address_in(scheduler, bridge.say) if kind == "file" else scheduler)
        bridge.serve()
    except BaseException as error:
        bridge.say(str(error) if isinstance(error, Error) else f"Dask failed: {error!r}", b"E")
    listener.join()
