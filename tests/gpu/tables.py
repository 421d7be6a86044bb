"""Reads a capture's Parquet tables as another tool would, with no help from kernscope."""

import json
from types import SimpleNamespace

from case import need_module


def read_table(capture, table):
    """The rows of all processes by start, with `process` (the subfolder) and `end_ns` added."""
    need_module("pyarrow")
    from pyarrow import parquet

    rows = []
    for file in sorted(capture.glob(f"*/{table}*.parquet")):
        for row in parquet.ParquetFile(file).read().to_pylist():
            row["end_ns"] = row["start_ns"] + row["duration_ns"]
            rows.append(SimpleNamespace(**row, process=file.parent.name))
    return sorted(rows, key=lambda row: row.start_ns)


def named(rows, name):
    return [row for row in rows if row.name == name]


def range_path(text):
    """The messages in a `ranges` or `captured_ranges` cell, outermost first."""
    return tuple(json.loads(text)) if text else ()


def launch_shape(kernel):
    return {
        "grid": (kernel.grid_x, kernel.grid_y, kernel.grid_z),
        "block": (kernel.block_x, kernel.block_y, kernel.block_z),
    }
