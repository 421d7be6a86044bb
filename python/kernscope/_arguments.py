"""From the arguments that users give to those that the native module takes."""

from __future__ import annotations

import errno
import importlib
import math
import operator
import os
from collections.abc import Iterable
from datetime import timedelta
from pathlib import Path
from typing import Any, Union

from . import _native

# Python 3.9 evaluates these, and has no `|` for types.
StrPath = Union[str, "os.PathLike[str]"]
Moment = Union[str, timedelta, None]  # noqa: UP007
Numbers = Union[int, Iterable[int], None]  # noqa: UP007


def existing_path(path: StrPath) -> Path:
    """Absolute, because files are read later, perhaps after a `chdir`."""
    if not os.fspath(path):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
    found = Path(os.path.expanduser(os.fsdecode(path)))
    found.stat()
    return found.absolute()


def existing_paths(path: StrPath | Iterable[StrPath], *more: StrPath) -> tuple[Path, ...]:
    paths = tuple(map(existing_path, [*listed(path), *more]))
    if not paths:
        raise ValueError("give at least one path; a pattern may have matched nothing")
    return paths


def listed(given: object) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, (str, bytes)) else [given]


def numbers(keyword: str, given: Any) -> list[int] | None:
    if given is None:
        return None
    try:
        chosen = [operator.index(number) for number in (given if isinstance(given, Iterable) else [given])]
    except TypeError:
        raise TypeError(f"{keyword}={given!r}: give an int, or a list of them") from None
    if not chosen or not all(0 <= number < 2**32 for number in chosen):
        raise ValueError(f"{keyword}={given!r}: give at least one number, from 0 to {2**32 - 1}")
    return chosen


def percent(keyword: str, given: str | None) -> float | None:
    if given is None:
        return None
    try:
        number = float(given[:-1]) if isinstance(given, str) and given.endswith("%") else math.nan
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise ValueError(f'{keyword}={given!r}: give a percentage with its sign, as in "5%"')
    return number


def _moment(given: Moment) -> str | None:
    if isinstance(given, timedelta):
        return f"{given // timedelta(microseconds=1)}us"
    # A bare number is refused with the forms that a time can take.
    return None if given is None else str(given)


def _pattern(keyword: str, given: object) -> str | None:
    if given is None or isinstance(given, str):
        return given
    raise TypeError(f"{keyword}={given!r}: give a regular expression as a str")


def options(
    from_: Moment,
    to: Moment,
    range: str | None,
    rank: Numbers,
    comm: str | None = None,
    step: str | None = None,
    source: str | None = None,
) -> _native.Options:
    return _native.Options(
        _moment(from_),
        _moment(to),
        _pattern("range", range),
        numbers("rank", rank) or [],
        _pattern("comm", comm),
        _pattern("step", step),
        _pattern("source", source),
    )


def require(package: str, purpose: str) -> Any:
    """Imports a package that the wheel does not depend on."""
    try:
        return importlib.import_module(package)
    except ModuleNotFoundError as error:
        if error.name != package:
            raise
        raise ModuleNotFoundError(f"{purpose} needs {package}: pip install {package}", name=package) from None
