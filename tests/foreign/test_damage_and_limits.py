"""Files as they reach users: renamed, compressed, cut, or not traces at all."""

import gzip
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from foreign.inputs import public, query, refusal, report, unpacked, work
from support.commands import run
from support.paths import KERNSCOPE

TOY = "kineto-mi250-toy/mi250_minitoy_train_ROCm6_2_kineto.json.gz"
RANK = "kineto-v100-dlrm-8rank/rank-{}.json.gz"
NSYS = "nsys-h100-2gpu/report.sqlite.gz"
ROCPROF = "rocprofv3-kernels/results.json.gz"


def zstd(content):
    """A frame of stored blocks, which needs no compressor."""
    size = 1 << 16
    blocks = [content[start : start + size] for start in range(0, len(content), size)]
    frame = b"".join((len(block) << 3).to_bytes(3, "little") + block for block in blocks)
    return b"\x28\xb5\x2f\xfd\x00\x38" + frame + b"\x01\x00\x00"


def in_two_members(content):
    return gzip.compress(content[:1000], 1) + gzip.compress(content[1000:], 1)


@pytest.mark.parametrize("name", [TOY, NSYS])
@pytest.mark.parametrize("pack", [bytes, zstd, in_two_members])
def test_the_content_tells_the_format(name, pack):
    Path("notes.txt").write_bytes(pack(unpacked(name)))
    assert report("notes.txt") == report(public(name))
    assert os.listdir() == ["notes.txt"]


def test_a_pipe_is_read():
    with subprocess.Popen(["cat", public(TOY)], stdout=subprocess.PIPE) as cat:
        piped = run(KERNSCOPE, "report", "--json", "/dev/stdin", stdin=cat.stdout).stdout
    assert piped == run(KERNSCOPE, "report", "--json", public(TOY)).stdout


@pytest.mark.parametrize("name", [RANK.format(0), ROCPROF, NSYS])
@pytest.mark.parametrize("compressed", [False, True])
def test_a_cut_file_gives_what_survives(name, compressed):
    whole = public(name).read_bytes() if compressed else unpacked(name)
    Path("cut").write_bytes(whole[: len(whole) * 9 // 10])
    found = report("cut")
    assert not found["complete"]
    assert any("cut is cut short" in warning for warning in found["warnings"]), found["warnings"]
    kept, every = (set(query("SELECT name, duration_ns FROM kernels", it)) for it in ("cut", public(name)))
    assert set() < kept <= every


def test_a_folder_names_the_ranks_that_cannot_be_read():
    Path("job/logs").mkdir(parents=True)
    Path("job/a.json").write_bytes(unpacked(RANK.format(1)))
    Path("job/b.json").write_bytes(unpacked(RANK.format(0)))
    Path("job/b.json.gz").write_bytes(public(RANK.format(0)).read_bytes())
    Path("job/killed.json").touch()
    Path("job/settings.json").write_text('{"batch": 8}')
    Path("job/logs/stderr").touch()
    Path("job/logs/loop").symlink_to("..")
    found = report("job", "job/a.json")
    assert work(found) == work(report(public(RANK.format(0)), public(RANK.format(1))))
    assert not found["complete"]
    assert [warning.split(" ")[0] for warning in found["warnings"]] == ["job/killed.json", "job/b.json"]


def test_an_nsight_report_gets_the_command_that_converts_it():
    Path("my run.nsys-rep").write_bytes(b"NVIDIA Tegra Profiler Report 2026")
    command = "nsys export --type sqlite --output 'my run.sqlite' 'my run.nsys-rep'"
    assert command in refusal("my run.nsys-rep")
    assert "nsys export" in refusal(".")


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar"])
def test_an_archive_is_told_to_be_unpacked(kind):
    archive = shutil.make_archive("job", kind, public("kineto-mi250-toy"))
    assert "archive; unpack it" in refusal(archive)


def test_events_without_their_array_get_their_cure():
    Path("lines").write_text('{"ph": "X", "name": "a", "ts": 1, "dur": 1}\n' * 2)
    assert "`jq -s .`" in refusal("lines")


def test_graphs_that_nsight_traced_whole_are_work():
    Path("run").write_bytes(unpacked(NSYS))
    with closing(sqlite3.connect("run")) as database, database:
        database.execute(
            "CREATE TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE AS SELECT max(end) AS start, "
            "max(end) + 500 AS end, deviceId, streamId, globalPid, 3 AS graphId "
            "FROM CUPTI_ACTIVITY_KIND_KERNEL"
        )
    found = report("run")
    assert [row["sum_ns"] for row in found["kernels"] if row["name"] == "CUDA graph 3"] == [500]
    assert "--cuda-graph-trace=node" in found["warnings"][0]


@pytest.mark.parametrize(
    ("content", "limit"),
    [
        (lambda: b'{"traceEvents": [{"args": ' + b"[" * 100_000, "128 levels"),
        (lambda: b'{"a":' * 100_000, "128 levels"),
        (lambda: b'[{"ph": "X", "name": "' + b"a" * (17 << 20), "16 MiB"),
        (lambda: b"KernelName,BeginNs,EndNs\n" + b"a" * (17 << 20), "16 MiB"),
        (lambda: gzip.compress(b"SQLite format 3\0") + gzip.compress(bytes(1 << 20)) * 10_000, "400 times"),
    ],
)
def test_input_past_a_limit_is_refused(content, limit):
    Path("big").write_bytes(content())
    message = refusal("big")
    assert "cannot read big" in message
    assert f"limit of {limit}" in message


def test_a_view_that_never_ends_is_refused():
    with closing(sqlite3.connect("run")) as database:
        database.execute(
            "CREATE VIEW StringIds AS WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n) "
            "SELECT id, 'a' AS value FROM n WHERE id < 0"
        )
    assert "limit of work" in refusal("run")


@pytest.mark.parametrize("content", [b"hello", b'{"batch": 8}', b"[1, 2]", b"a,b\n1,2\n", bytes(range(256))])
def test_other_files_are_told_what_would_do(content):
    Path("other").write_bytes(content)
    assert "other is not a capture or a trace that kernscope knows; give" in refusal("other")
