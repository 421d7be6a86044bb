"""`kernscope query`, and the page that documents it."""

import contextlib
import csv
import io
import os
import re
import sqlite3
from pathlib import Path

import pytest

from compare.traces import EPOCH_NS, HOSTILE_NAMES, query, training
from foreign.inputs import public
from support.capture import Report
from support.commands import kernscope, run
from support.paths import KERNSCOPE, ROOT
from support.programs import puppet

PAGE = (ROOT / "docs/query.md").read_text()
RECIPES = dict(re.findall(r"^### ([^\n]+)\n\n```sql\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE))


@pytest.fixture
def small():
    return training("small.json", {"gemm": 5001, "relu": 1000})


def test_sums_agree_with_duckdb_and_with_the_report(record):
    recording = record(puppet("push step launch alpha 40 launch beta 9 upload 5000 pop finish"))
    for table in ["kernels", "copies", "calls", "ranges"]:
        sql = f"SELECT name, count(*), sum(duration_ns), max(end_ns) FROM {table} GROUP BY 1 ORDER BY 1"
        assert query(sql, recording.path) == recording.rows(sql)
    totals = query("SELECT name, sum(duration_ns) FROM kernels GROUP BY 1", recording.path)
    assert dict(totals) == recording.report().by_name("kernels", "sum_ns")


@pytest.mark.parametrize("title", RECIPES)
def test_a_recipe_answers_as_pythons_sqlite_does_on_the_export(title):
    source = public("kineto-mi300x-resnet")
    kernscope("export", source, "-o", "trace.sqlite")
    with contextlib.closing(sqlite3.connect("trace.sqlite")) as database:
        expected = database.execute(RECIPES[title]).fetchall()
    assert expected
    assert query(RECIPES[title], source) == query(RECIPES[title], "trace.sqlite") == expected


def test_the_recipe_for_ranges_agrees_with_the_report():
    source = public("kineto-a100-ddp")
    device_ns = Report(source).by_name("ranges", "device_ns")
    answer = dict(query(RECIPES["Kernel time by range"], source))
    assert answer
    assert all(0 < ns <= device_ns[name] for name, ns in answer.items())


def test_every_table_and_column_is_documented(small):
    tables = query("SELECT name FROM sqlite_schema WHERE name NOT LIKE 'stored%'", small)
    assert len(tables) == 20
    for (table,) in tables:
        for (name,) in [(table,), *query(f"SELECT name FROM pragma_table_info('{table}')", small)]:
            assert f"`{name}`" in PAGE


@pytest.mark.parametrize("source", ["small.json", "small.sqlite"])
def test_a_statement_cannot_write(source, small):
    kernscope("export", small, "-o", "small.sqlite")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for sql in [
        "DELETE FROM kernels",
        "DELETE FROM stored_kernels",
        "WITH one AS (SELECT 1) UPDATE processes SET pid = 1",
        "DROP TABLE processes",
        "CREATE TEMP TABLE mine (x)",
        "ATTACH 'other.sqlite' AS other",
        "VACUUM INTO 'other.sqlite'",
        "PRAGMA user_version = 9",
    ]:
        assert "only read" in kernscope("query", source, "--sql", sql, status=1).stderr, sql
    kernscope("query", source, "--sql", "SELECT 1; DROP TABLE processes", status=1)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_mistake_is_answered_with_what_exists(small):
    assert "duration_ns" in kernscope("query", small, "--sql", "SELECT dur FROM kernels", status=1).stderr
    assert "kernels" in kernscope("query", small, "--sql", "SELECT * FROM slice", status=1).stderr
    kernscope("query", small, status=2)


def test_times_are_exact_and_a_window_applies(small):
    first = "SELECT min(start_ns), min(end_ns), count(*), min(registers) FROM KERNELS"
    assert query(first, small) == [(EPOCH_NS + 1000, EPOCH_NS + 6001, 40, None)]
    assert query("-- a comment\nSELECT count(*) FROM kernels", small, "--to", "10us") == [(2,)]


def test_names_stay_text_in_every_output():
    source = training("odd.json", dict.fromkeys(HOSTILE_NAMES, 5000), steps=1)
    sql = "SELECT name, -1 AS number FROM kernels ORDER BY start_ns"
    assert query(sql, source) == [(name, -1) for name in HOSTILE_NAMES]

    screen = kernscope("query", source, "--sql", sql).stdout
    assert (len(screen.splitlines()), "\x1b" in screen) == (1 + len(HOSTILE_NAMES), False)

    _, *rows = csv.reader(io.StringIO(kernscope("query", source, "--csv", "--sql", sql).stdout))
    assert rows[0] == ["'=HYPERLINK(1)", "-1"]
    assert [name.removeprefix("'") for name, _ in rows] == HOSTILE_NAMES

    quoting = "SELECT json_extract('{}', name) FROM kernels WHERE name LIKE '%cleared'"
    assert "\x1b" not in kernscope("query", source, "--sql", quoting, status=1).stderr


@pytest.mark.parametrize("rows", [0, 999, 1000, 1001])
def test_an_answer_has_each_row_once(small, rows):
    sql = f"SELECT 1 FROM kernels a, kernels b LIMIT {rows}"
    assert len(kernscope("query", small, "--sql", sql).stdout.splitlines()) == 1 + rows


def test_an_endless_answer_streams_until_its_reader_leaves(small):
    sql = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n"
    script = 'set -o pipefail; "$0" query "$1" --csv --sql "$2" | head -3'
    assert run("bash", "-c", script, KERNSCOPE, small, sql).stdout.split() == ['"i"', "1", "2"]
    assert os.listdir(os.environ["TMPDIR"]) == []
