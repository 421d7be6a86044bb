from collections.abc import Callable, Generator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar, final, overload

from typing_extensions import Self

__all__ = [
    "Error",
    "Opened",
    "Options",
    "Range",
    "Resumable",
    "Table",
    "Tensors",
    "TraceWarning",
    "__version__",
    "count_dumps",
    "diff",
    "is_recorded",
    "mark",
    "range",
    "report_on_cluster",
    "run_command",
    "runs_in",
    "start",
    "step",
    "stop",
    "table_names",
    "unpack",
    "work",
]

_Function = TypeVar("_Function", bound=Callable[..., Any])

__version__: str

class Error(Exception): ...
class TraceWarning(UserWarning): ...

@final
class Range:
    def __new__(cls, name: str) -> Self: ...
    @property
    def name(self) -> str: ...
    def __enter__(self) -> None: ...
    def __exit__(self, kind: object, error: object, traceback: object, /) -> None: ...
    def __call__(self, function: _Function, /) -> _Function: ...
    def __getnewargs__(self) -> tuple[str]: ...

@final
class Resumable:
    def __new__(cls, range: Range) -> Self: ...
    def __enter__(self) -> None: ...
    def __exit__(self, kind: object, error: object, traceback: object, /) -> None: ...

@overload
def range(name: str) -> Range: ...
@overload
def range(name: _Function) -> _Function: ...
def mark(name: str) -> None: ...
def step(number: int | None = None) -> None: ...
def start() -> None: ...
def stop() -> None: ...
def is_recorded() -> bool: ...

@final
class Options:
    def __new__(
        cls,
        from_: str | None,
        to: str | None,
        range: str | None,
        ranks: Sequence[int],
        comm: str | None,
        step: str | None,
        source: str | None,
    ) -> Self: ...

@final
class Opened:
    def __new__(cls, paths: Sequence[Path]) -> Self: ...
    @property
    def process_count(self) -> int: ...
    def report(self, options: Options) -> str: ...

@final
class Table:
    def __new__(cls, opened: Opened, name: str, columns: Sequence[str] | None, options: Options) -> Self: ...
    @property
    def columns(self) -> list[str]: ...
    def schema(self) -> object: ...
    def stream(self) -> object: ...

@final
class Tensors:
    def __new__(
        cls,
        paths: Sequence[Path],
        labels: Sequence[int] | None,
        blocks: Sequence[int] | None,
        cores: Sequence[int] | None,
    ) -> Self: ...
    def next(self) -> dict[str, Any] | str | None: ...

def table_names() -> list[str]: ...
def count_dumps(path: Path) -> int: ...
def runs_in(path: Path) -> list[Path]: ...
def diff(
    base: Sequence[Path],
    new: Sequence[Path],
    opened: dict[Path, Opened],
    options: Options,
    fail_above_percent: float | None,
) -> str: ...
def report_on_cluster(
    paths: Sequence[Path],
    options: Options,
    run: Callable[[list[bytes]], Generator[tuple[int, bytes | None]]],
) -> str: ...
def work(task: bytes, check: Callable[[], None]) -> bytes: ...
def unpack(
    source: str | PathLike[str],
    output: str | PathLike[str],
    stdout: Callable[[bytes], None],
    stderr: Callable[[bytes], None],
    on_terminal: bool,
) -> None: ...
def run_command(arguments: Sequence[str]) -> int: ...
