"""Opening inputs, and asking them questions."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from . import _arguments, _native, _summary, _tensors
from ._arguments import Moment, Numbers, StrPath
from ._table import Table
from ._tensors import Tensor


def open(path: StrPath | Iterable[StrPath], *more: StrPath) -> Trace:
    """Opens captures, other profilers' traces, kernel dumps, or folders of them, as one trace.

    Raises `OSError` for a path that does not exist, and `kernscope.Error` for one that cannot be read.
    Damage is no error: the report's `warnings` say what is missing.
    """
    return Trace(path, *more)


class Trace:
    """What `kernscope.open` gives. Threads may share it.

    `from_`, `to`, `range` and `rank` choose a part of it, as the commands' flags do. A time is `"1.5s"` or a
    `timedelta` after the first event, or `f"@{start_ns}"`. `range` is a regular expression.
    """

    def __init__(self, path: StrPath | Iterable[StrPath], *more: StrPath) -> None:
        self.paths = _arguments.existing_paths(path, *more)
        self._opened: _native.Opened | None = None
        self._dump_files = 0
        try:
            self._opened = _native.Opened(self.paths)
        except _native.Error as no_trace:
            try:
                self._dump_files = sum(map(_native.count_dumps, self.paths))
            except _native.Error:
                raise no_trace from None

    def report(
        self,
        *,
        from_: Moment = None,
        to: Moment = None,
        range: str | None = None,
        rank: Numbers = None,
        comm: str | None = None,
        step: str | None = None,
        source: str | None = None,
    ) -> dict[str, Any]:
        """What `kernscope report --json` prints."""
        options = _arguments.options(from_, to, range, rank, comm, step, source)
        report: dict[str, Any] = json.loads(self._events().report(options))
        return report

    def diff(
        self,
        new: Trace | StrPath | Iterable[Trace | StrPath],
        *,
        fail_above: str | None = None,
        from_: Moment = None,
        to: Moment = None,
        range: str | None = None,
        rank: Numbers = None,
        step: str | None = None,
    ) -> dict[str, Any]:
        """`kernscope.diff`, with this trace as the base."""
        return diff(self, new, fail_above=fail_above, from_=from_, to=to, range=range, rank=rank, step=step)

    @property
    def tables(self) -> list[str]:
        """The names of the tables, which are those of `kernscope query`."""
        return _native.table_names() if self._opened else []

    def table(
        self,
        name: str,
        columns: str | Iterable[str] | None = None,
        *,
        from_: Moment = None,
        to: Moment = None,
        range: str | None = None,
        rank: Numbers = None,
    ) -> Table:
        """A table as an Arrow stream, with all its columns or only `columns`."""
        chosen = None if columns is None else _arguments.listed(columns)
        options = _arguments.options(from_, to, range, rank)
        return Table(name, _native.Table(self._events(), name, chosen, options))

    def __getitem__(self, name: str) -> Table:
        if name not in self.tables and self._opened:
            raise KeyError(f"there is no table {name!r}; the tables are {', '.join(self.tables)}")
        return self.table(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self.tables)

    def tensors(
        self, *, label: Numbers = None, block: Numbers = None, core: Numbers = None
    ) -> Iterator[Tensor]:
        """The tensors that kernels dumped, one at a time, in the order of `kernscope dump show`."""
        filters = map(_arguments.numbers, ("label", "block", "core"), (label, block, core))
        numpy = _arguments.require("numpy", "tensors()")
        return _tensors.read(_native.Tensors(self.paths, *filters), numpy)

    def _events(self) -> _native.Opened:
        if self._opened is None:
            raise _native.Error(f"{self._name} holds only kernel dumps; read them with .tensors()")
        return self._opened

    @property
    def _name(self) -> str:
        others = len(self.paths) - 1
        return f"{str(self.paths[0])!r} and {others} more" if others else repr(str(self.paths[0]))

    def __repr__(self) -> str:
        if self._opened is None:
            count, one, many = self._dump_files, "dump file", "dump files"
        else:
            count, one, many = self._opened.process_count, "process", "processes"
        return f"<kernscope.Trace {self._name}: {count} {one if count == 1 else many}>"

    @cached_property
    def _html(self) -> str | None:
        return _summary.as_html(self._name, self.report()) if self._opened else None

    def _repr_html_(self) -> str | None:
        return self._html

    def _ipython_key_completions_(self) -> list[str]:
        return self.tables

    def __reduce__(self) -> tuple[type[Trace], tuple[Path, ...]]:
        return Trace, self.paths


def diff(
    base: Trace | StrPath | Iterable[Trace | StrPath],
    new: Trace | StrPath | Iterable[Trace | StrPath],
    *,
    fail_above: str | None = None,
    from_: Moment = None,
    to: Moment = None,
    range: str | None = None,
    rank: Numbers = None,
    step: str | None = None,
) -> dict[str, Any]:
    """What `kernscope diff --json` prints. With `fail_above`, such as `"5%"`, `failed` is the verdict.

    Each side is a run, a folder of several runs, or a list in which each item is one run.
    """
    options = _arguments.options(from_, to, range, rank, step=step)
    limit = _arguments.percent("fail_above", fail_above)
    opened: dict[Path, _native.Opened] = {}

    def name_of(run: Trace | StrPath) -> Path:
        if not isinstance(run, Trace):
            return _arguments.existing_path(run)
        name = Path(" + ".join(map(str, run.paths)))
        opened[name] = run._events()
        return name

    def runs_of(side: Trace | StrPath | Iterable[Trace | StrPath]) -> list[Path]:
        if not isinstance(side, (Trace, str, bytes, os.PathLike)):
            return [name_of(run) for run in _arguments.listed(side)]
        name = name_of(side)
        return [name] if isinstance(side, Trace) and len(side.paths) > 1 else _native.runs_in(name)

    result: dict[str, Any] = json.loads(_native.diff(runs_of(base), runs_of(new), opened, options, limit))
    return result
