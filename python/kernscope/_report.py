"""A report straight from paths, here or on a cluster."""

from __future__ import annotations

import json
import logging
from collections.abc import Iterable
from functools import partial
from typing import Any

from . import _arguments, _native
from ._arguments import Moment, Numbers, StrPath


def report(
    path: StrPath | Iterable[StrPath],
    *more: StrPath,
    client: Any = None,
    from_: Moment = None,
    to: Moment = None,
    range: str | None = None,
    rank: Numbers = None,
    comm: str | None = None,
    step: str | None = None,
    source: str | None = None,
) -> dict[str, Any]:
    """What `kernscope.open(path, ...).report(...)` gives.

    With a `distributed.Client`, its workers read the inputs, which they must see at the same paths.
    """
    paths = _arguments.existing_paths(path, *more)
    options = _arguments.options(from_, to, range, rank, comm, step, source)
    if client is None:
        text = _native.Opened(paths).report(options)
    else:
        from . import _dask

        _dask.check(client)
        run = partial(_dask.run, client, logging.getLogger("kernscope").warning)
        text = _native.report_on_cluster(paths, options, run)
    result: dict[str, Any] = json.loads(text)
    return result
