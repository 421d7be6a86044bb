"""Carries a report's tasks to Dask's workers, and their answers back. Both are bytes of the native module."""

from __future__ import annotations

import queue
import threading
import time
import uuid
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError
from typing import Any

from ._native import Error, __version__

try:
    import dask.config
    import dask.utils
    import distributed
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"a cluster needs {error.name}: pip install 'kernscope[dask]'", name=error.name
    ) from None

# How long answers may pause before the scheduler is asked whether it has workers.
QUIET_SECONDS = 1.0
PATIENCE = "distributed.comm.timeouts.connect"


def patience() -> float:
    """Seconds to wait for a scheduler, or for a worker."""
    return float(dask.utils.parse_timedelta(dask.config.get(PATIENCE)))


def check(client: Any) -> None:
    if not isinstance(client, distributed.Client) or client.asynchronous:
        raise TypeError(f"client={client!r}: give a distributed.Client that is not asynchronous")
    if client.status != "running":
        raise Error(f"the client is {client.status}; give one that is connected to a scheduler")


def run(
    client: Any, say: Callable[[str], None], tasks: Sequence[bytes]
) -> Generator[tuple[int, bytes | None], None, None]:
    """Gives each task's index and answer, or `None` if it killed its workers. Closing it cancels the rest."""
    if not tasks:
        return
    name = f"kernscope-report-{uuid.uuid4().hex}"
    indexes = {f"{name}-{index}": index for index in range(len(tasks))}
    futures, has_killed = [], False
    try:
        futures = client.map(_work_function(__version__), tasks, key=list(indexes))
        answers: queue.SimpleQueue[tuple[str, object]] = queue.SimpleQueue()
        # Fetching waits without a limit if the worker that holds an answer has died.
        threading.Thread(target=_fetch, args=(futures, answers), name="kernscope", daemon=True).start()
        for _ in tasks:
            key, answer = _next_answer(answers, client, say)
            if isinstance(answer, bytes):
                yield indexes[key], answer
            elif isinstance(answer, distributed.KilledWorker):
                if len(tasks) > 1 and not has_killed:
                    say("workers keep dying with the same tasks; each of their inputs will be tried alone")
                has_killed = True
                yield indexes[key], None
            elif isinstance(answer, CancelledError):
                raise Error("the scheduler was lost or restarted, or cancelled the report; run it again")
            else:
                raise Error(answer if isinstance(answer, str) else f"Dask could not run a task: {answer!r}")
    finally:
        for future in futures:
            future.release()


def _fetch(futures: list[Any], answers: queue.SimpleQueue[tuple[str, object]]) -> None:
    try:
        for future in distributed.as_completed(futures, loop=futures[0].client.loop):
            try:
                answers.put((future.key, future.result()))
            except distributed.KilledWorker as killed:
                answers.put((future.key, killed))
            future.release()
    except BaseException as error:
        answers.put(("", error))


def _next_answer(
    answers: queue.SimpleQueue[tuple[str, object]], client: Any, say: Callable[[str], None]
) -> tuple[str, object]:
    deadline, began, has_told = None, time.monotonic(), False
    while True:
        try:
            return answers.get(timeout=QUIET_SECONDS)
        except queue.Empty:
            pass
        if client.scheduler is None:
            return "", CancelledError()
        address = client.scheduler.address
        try:
            has_workers = client.nthreads(callback_timeout=patience())
        except Exception as error:
            raise Error(f"the scheduler at {address} no longer answers; see its log") from error
        if has_workers:
            deadline = None
            if not has_told and time.monotonic() > began + patience():
                has_told = True
                say(
                    f"no worker of {address} has answered for {patience():g} s; still waiting, since they "
                    "may have a large rank or other work, or be paused for lack of memory"
                )
        elif deadline is None:
            deadline, has_told = time.monotonic() + patience(), True
            say(f"the scheduler at {address} has no workers; waiting up to {patience():g} s for one")
        elif time.monotonic() > deadline:
            raise Error(f"the scheduler at {address} has no workers; start some with `dask worker {address}`")


def _work_function(version: str) -> Callable[[bytes], bytes | str]:
    # A local function is sent as its code, so the scheduler needs no kernscope, and a worker can say that it
    # has none. It must use nothing of this module.
    def work(task: bytes) -> bytes | str:
        """The answer, or why there is none."""
        import socket
        import sys

        import distributed

        worker: Any = distributed.get_worker()
        state = worker.state.tasks.get(worker.get_current_task())
        who = f"the worker {worker.address} on {socket.gethostname()}"
        cure = f"run `{sys.executable} -m pip install 'kernscope[dask]=={version}'` there, and restart it"
        try:
            from kernscope import _native
        except ImportError as error:
            return f"{who} cannot import kernscope ({error}); {cure}"
        if _native.__version__ != version or not hasattr(_native, "work"):
            return f"{who} has another kernscope, {_native.__version__}; {cure}"

        def check() -> None:
            if state is not None and state.state == "cancelled":
                raise distributed.Reschedule

        try:
            return _native.work(task, check)
        except _native.Error as error:
            return f"{who}: {error}"

    return work
