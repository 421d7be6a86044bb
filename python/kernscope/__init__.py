"""Annotates a program for `kernscope record`, and reads traces and kernel dumps.

with kernscope.range("forward"):
    ...

trace = kernscope.open("run.kscope")
trace.report()["findings"]
polars.DataFrame(trace["kernels"])
"""

from ._native import Error, TraceWarning, __version__, is_recorded, mark, range, start, step, stop

__all__ = [
    "Error",
    "Table",
    "Tensor",
    "Trace",
    "TraceWarning",
    "__version__",
    "diff",
    "is_recorded",
    "mark",
    "open",
    "range",
    "report",
    "start",
    "step",
    "stop",
]

# Programs that only annotate, and `show_kernel_debug_data`, do not wait for the readers, nor for `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._report import report
    from ._table import Table
    from ._tensors import Tensor
    from ._trace import Trace, diff, open
else:
    _HOMES = {
        "Table": "_table",
        "Tensor": "_tensors",
        "Trace": "_trace",
        "diff": "_trace",
        "open": "_trace",
        "report": "_report",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        return globals().setdefault(name, getattr(import_module(f".{_HOMES[name]}", __name__), name))

    def __dir__() -> list[str]:
        return __all__
