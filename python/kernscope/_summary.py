"""The top of a report, as HTML for a notebook."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape
from typing import Any

ROWS = 8
NAME_CHARACTERS = 100
UNITS = ((10**9, "s"), (10**6, "ms"), (10**3, "µs"))

# Each list of the report that is shown, with the titles and keys of its columns.
SECTIONS = {
    "devices": {"Device": "name", "Rank": "rank", "Kernels": "kernels", "Busy": "busy_ns", "Idle": "idle_ns"},
    "steps": {"Step": "name", "Count": "count", "Median": "p50_ns", "Median idle": "idle_p50_ns"},
    "kernels": {"Kernel": "name", "Count": "count", "Total": "sum_ns", "Longest": "max_ns"},
    "ranges": {"Range": "name", "Count": "count", "Host": "sum_ns", "Device": "device_ns"},
    "lines": {
        "File": "file",
        "Line": "line",
        "Function": "function",
        "Device": "device_ns",
        "Wait": "wait_ns",
    },
    "unfinished": {"Never finished": "name", "pid": "pid"},
}


def as_html(title: str, report: dict[str, Any]) -> str:
    parts = [f"<p><b>{escape(title)}</b></p>"]
    if findings := report["findings"][:ROWS]:
        items = (f"<li>{escape(it['text'])}<br><i>{escape(it['advice'])}</i></li>" for it in findings)
        parts.append(f"<ol>{''.join(items)}</ol>")
    if not report["devices"] and not report["kernels"]:
        parts.append("<p>No device work finished.</p>")
    parts += (_table(key, columns, report[key]) for key, columns in SECTIONS.items() if report.get(key))
    if whole_run := report["whole_run"]:
        parts += (f"<p>{escape(kept['text'])}</p>" for kept in whole_run["kept"][:ROWS])
        if whole_run["evicted_until_ns"] is not None and whole_run["kernels"]:
            parts.append("<p>That is what this flight recording still holds. In the whole run:</p>")
            parts.append(_table('whole_run"]["kernels', SECTIONS["kernels"], whole_run["kernels"]))
    warnings = report["warnings"] + report["caveats"]
    parts += (f"<p><b>Warning:</b> {escape(text)}</p>" for text in warnings[:ROWS])
    if len(warnings) > ROWS:
        parts.append(f"<p>{len(warnings) - ROWS:,} more warnings are in <code>.report()</code>.</p>")
    # Without these classes, a notebook sets whatever stands between dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _table(key: str, columns: dict[str, str], rows: Sequence[dict[str, Any]]) -> str:
    lines = ["".join(f"<th>{title}</th>" for title in columns)]
    lines += ("".join(_cell(name, row[name]) for name in columns.values()) for row in rows[:ROWS])
    if len(rows) > ROWS:
        more = f'{len(rows) - ROWS:,} more in <code>.report()["{key}"]</code>'
        lines.append(f'<td colspan="{len(columns)}">{more}</td>')
    return f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"


def _cell(key: str, value: str | int | None) -> str:
    if value is None:
        return "<td>-</td>"
    if isinstance(value, str):
        short = value if len(value) <= NAME_CHARACTERS else value[: NAME_CHARACTERS - 1] + "…"
        return f'<td style="text-align: left" title="{escape(value)}"><code>{escape(short)}</code></td>'
    return f"<td>{_duration(value) if key.endswith('_ns') else value}</td>"


def _duration(ns: int) -> str:
    return next((f"{ns / size:.2f} {unit}" for size, unit in UNITS if ns >= size), f"{ns} ns")
