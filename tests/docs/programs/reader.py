"""reader.py NAME [ARGUMENT...]: does what a page leaves to its reader's editor, browser or SQL prompt."""

import http.client
import json
import re
import sys
from pathlib import Path


def edit(diff, script):
    """Replaces the lines that a diff takes out with those that it adds."""
    lines = Path(diff).read_text().splitlines(keepends=True)
    old, new = ("".join(line[1:] for line in lines if line[0] == sign) for sign in "-+")
    text = Path(script).read_text()
    assert text.count(old) == 1, f"{script} lacks the lines:\n{old}"
    Path(script).write_text(text.replace(old, new))


def browse(log):
    """Opens the address that `kernscope view` printed, and waits until the trace is shown."""
    port, token = re.search(r"http://127\.0\.0\.1:(\d+)/(\w+)/", Path(log).read_text()).groups()
    status = {"state": "loading"}
    while status["state"] == "loading":
        connection = http.client.HTTPConnection("127.0.0.1", int(port))
        connection.request("GET", f"/{token}/api/status?after=0")
        status = json.load(connection.getresponse())
    assert status["state"] == "ready", status


def duckdb(statements):
    import duckdb

    for statement in duckdb.extract_statements(Path(statements).read_text()):
        rows = duckdb.execute(statement).fetchall()
        assert rows, f"no rows from {statement.query}"
        print(rows)


globals()[sys.argv[1]](*sys.argv[2:])
