"""`report --scheduler` and `kernscope.report(client=)` on a real cluster. One file, to start it once."""

import contextlib
import itertools
import json
import logging
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from cluster.dask_cluster import Cluster, write_job
from foreign.inputs import public, real
from support.commands import TIMEOUT, kernscope, wait_until
from support.paths import KERNSCOPE, ROOT
from support.wheel import MAY_BUILD

pytestmark = MAY_BUILD

PATIENCE = "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT"
STORED = ROOT / "crates/capture/tests/data"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, site_packages):
    with contextlib.closing(Cluster(tmp_path_factory.mktemp("cluster"), site_packages)) as cluster:
        cluster.add_workers(2)
        yield cluster


@pytest.fixture(scope="module")
def client(cluster, ks):
    from distributed import Client

    with Client(cluster.address, timeout=TIMEOUT) as client:
        client.wait_for_workers(2, timeout=TIMEOUT)
        yield client


@pytest.fixture(autouse=True)
def python_with_dask(monkeypatch, site_packages):
    monkeypatch.setenv("KERNSCOPE_DASK_PYTHON", sys.executable)
    monkeypatch.setenv("PYTHONPATH", str(site_packages))


@pytest.fixture
def on_workers(client):
    """Has each worker, and any that starts later, run some code that may change `kernscope._native`."""
    from distributed import WorkerPlugin

    class Change(WorkerPlugin):
        def __init__(self, code):
            self.code = code

        def setup(self, worker):
            from kernscope import _native

            self.before = dict(vars(_native))
            exec(self.code, {"_native": _native, "work": _native.work})

        def teardown(self, worker):
            import importlib
            import sys

            sys.modules.pop("kernscope", None)
            native = sys.modules["kernscope._native"]
            vars(native).update(self.before)
            importlib.import_module("kernscope")._native = native

    yield lambda code: client.register_plugin(Change(code), name="change")
    client.wait_for_workers(2, timeout=TIMEOUT)
    client.unregister_worker_plugin("change")


def as_capture(traces):
    kernscope("export", traces, "--format", "parquet", "-o", "job.kscope")
    return Path("job.kscope")


def same_from_the_command(cluster, *arguments):
    alone = kernscope("report", *arguments).stdout
    assert kernscope("report", *arguments, "--scheduler", cluster.address).stdout == alone
    return alone


def same_from_python(ks, client, *paths, **keywords):
    alone = ks.open(*paths).report(**keywords)
    assert json.dumps(ks.report(*paths, client=client, **keywords)) == json.dumps(alone)
    return alone


@pytest.mark.parametrize("name", ["kineto-v100-dlrm-8rank", "kineto-sampled-2rank", "ascend-2rank"])
def test_real_ranks_give_the_same_report_as_traces_and_as_a_capture(ks, client, name):
    for path in (public(name), as_capture(public(name))):
        assert len(same_from_python(ks, client, path)["processes"]) > 1


def test_runs_that_are_spread_over_files_or_saved_twice_are_read_once(ks, client):
    assert same_from_python(ks, client, real("rocprof"))["kernels"]


def test_measurements_stacks_and_journals_come_through(ks, client):
    report = same_from_python(ks, client, *sorted(STORED.iterdir()), write_job("job"))
    assert all(report[key] for key in ("hot_lines", "readings", "memory", "unfinished", "flame_graph"))
    assert ks.report("job") == ks.open("job").report()


@pytest.mark.parametrize("kind", [Path, as_capture])
def test_the_straggler_and_every_option(ks, client, kind):
    job = kind(write_job("job"))
    whole = same_from_python(ks, client, job)
    first = whole["findings"][0]
    assert (first["kind"], first["subject"], first["after_warm_up"]) == ("straggler", "rank 2", True)
    for keywords in [
        {"from_": "920ms", "rank": [1, 2]},
        {"to": f"@{whole['start_ns'] + 10**9}", "range": "#[1-3]$"},
        {"comm": "gemm", "step": "nothing", "source": "train"},
    ]:
        assert same_from_python(ks, client, job, **keywords) != whole
    with pytest.raises(ValueError, match="there is no rank 9: the lowest is 0 and the highest 3"):
        ks.report(job, client=client, rank=9)


def test_unreadable_ranks_are_named_as_they_were_spelled_and_the_rest_reported(ks, cluster, client):
    capture = as_capture(write_job("a job's"))
    first, second, *_ = sorted(path for path in capture.iterdir() if (path / "manifest.json").exists())
    (first / "kernels-000000.parquet").write_bytes(b"spoiled")
    for file in second.iterdir():
        file.unlink()
    Path("a job's/worker-1.json").write_text('{"traceEvents": [')
    os.truncate("a job's/worker-3.json", 3000)
    report = json.loads(same_from_the_command(cluster, capture, "./a job's", "--json"))
    for path in (first, second, "./a job's/worker-1.json", "./a job's/worker-3.json"):
        assert any(f" {path}" in f" {warning}" for warning in report["warnings"]), (path, report["warnings"])
    assert (report["complete"], len(report["devices"])) == (False, 5)
    with pytest.raises(ks.Error, match=r"cannot read .*worker-1\.json"):
        ks.report(Path("a job's").glob("*.json"), client=client)


def test_the_text_with_a_scheduler_file_and_the_python_beside_the_command(cluster, monkeypatch):
    Path("bin").mkdir()
    shutil.copy(KERNSCOPE, "bin")
    Path("bin/python3").write_text(f'#!/bin/sh\necho noise\nexec "{sys.executable}" "$@"\n')
    Path("bin/python3").chmod(0o755)
    Path("kernscope").mkdir()
    for module in ("dask", "signal", "sitecustomize", "kernscope/__init__"):
        Path(f"{module}.py").write_text("raise SystemExit('imported from the working folder')")
    monkeypatch.setenv("PYTHONPATH", ":" + os.environ["PYTHONPATH"])
    monkeypatch.delenv("KERNSCOPE_DASK_PYTHON")
    arguments = ["report", public("kineto-v100-dlrm-8rank"), "--show", "ranks,steps", "--from", "1ms"]
    command = ["bin/kernscope", *arguments, "--scheduler-file", "late.json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr.readline() == "noise\n"
        assert any("no scheduler has written late.json yet" in line for line in process.stderr)
        Path("late.json").symlink_to(cluster.file)
        text = process.stdout.read()
    assert (process.returncode, text) == (0, kernscope(*arguments).stdout)
    assert "RANKS" in text


def test_a_capture_that_is_still_being_written(ks, client, start):
    code = "import kernscope, time; kernscope.mark('begun'); time.sleep(600)"
    capture = start([sys.executable, "-c", code]).path
    wait_until(lambda: any(capture.glob("*/manifest.json")) and ks.report(capture)["marks"], "the mark")
    assert "is still running" in same_from_python(ks, client, capture)["warnings"][0]


def test_records_that_are_lost_after_the_report_began_are_counted(ks, client, on_workers):
    manifest = min(as_capture(write_job("job", ranks=1)).glob("*/manifest.json")).absolute()
    later = json.loads(manifest.read_text())
    later["counters"] = {"ring_full": 5}
    on_workers(f"""
import pathlib
manifest = pathlib.Path({str(manifest)!r})
_native.work = lambda *given: manifest.write_text({json.dumps(later)!r}) and work(*given)
""")
    report = ks.report("job.kscope", client=client)
    assert (report["lost_records"], report) == (5, ks.report("job.kscope"))


def test_a_process_that_a_flight_recorder_evicts_meanwhile_is_named(ks, client, on_workers, start):
    code = "import kernscope, time; kernscope.mark('begun'); time.sleep(600)"
    capture = start([sys.executable, "-c", code], "--keep-last", "60s").path
    wait_until(lambda: any(capture.glob("*/manifest.json")) and ks.report(capture)["marks"], "the mark")
    folder = min(capture.glob("*/manifest.json")).parent.absolute()
    paths = (str(folder), os.path.abspath("gone"))
    on_workers(f"import os; _native.work = lambda *given: os.rename(*{paths!r}) or work(*given)")
    report = ks.report(capture, client=client)
    assert not report["complete"]
    assert any(str(folder) in warning for warning in report["warnings"]), report["warnings"]


def test_a_long_wait_for_busy_workers_is_told(ks, client, on_workers, tmp_path, monkeypatch):
    from kernscope import _dask

    monkeypatch.setattr(_dask, "QUIET_SECONDS", 0.05)
    monkeypatch.setattr(_dask, "time", SimpleNamespace(monotonic=itertools.count(step=1000).__next__))
    monkeypatch.setattr(logging.getLogger("kernscope"), "warning", Path("told").write_text)
    on_workers(f"""
import os, time
def once_told(task, check):
    deadline = time.monotonic() + {TIMEOUT}
    while not os.path.exists({str(tmp_path / "told")!r}) and time.monotonic() < deadline:
        time.sleep(0.02)
    return work(task, check)
_native.work = once_told
""")
    assert ks.report(write_job("job", ranks=1), client=client)["complete"]
    assert f"no worker of {client.scheduler.address} has answered" in Path("told").read_text()


def test_the_whole_run_of_flight_recordings(ks, client, start):
    # So many names that each rank folds some, and not the same ones.
    code = (
        "import hashlib, kernscope, os, time\n"
        "for n in range(30_000):\n"
        "    kernscope.mark(hashlib.sha256(b'%d' % (n * int(os.environ['RANK']))).hexdigest())\n"
        "    if n % 3000 == 0: time.sleep(0.1)"
    )
    recordings = [
        start([sys.executable, "-c", code], "--keep-last", "256KiB", output=rank, env={"RANK": rank})
        for rank in "123"
    ]
    whole_run = same_from_python(ks, client, [recording.finish(0).path for recording in recordings])[
        "whole_run"
    ]
    assert whole_run["evicted_until_ns"]
    assert sum(mark["count"] for mark in whole_run["marks"]) + whole_run["lost_records"] == 90_000


def test_a_killed_worker_changes_nothing(ks, client, on_workers, tmp_path):
    job = write_job("job", ranks=12)
    on_workers(f"""
import os
def work_or_die(task, check):
    if b"worker-7" in task and not os.path.exists({str(tmp_path / "killed")!r}):
        os.mkdir({str(tmp_path / "killed")!r})
        os.kill(os.getpid(), 9)
    return work(task, check)
_native.work = work_or_die
""")
    assert same_from_python(ks, client, job)["complete"]
    assert Path("killed").exists()


def test_a_rank_that_always_kills_its_worker_is_named_and_the_rest_reported(ks, client, on_workers):
    capture = as_capture(write_job("job"))
    manifests = {json.loads(file.read_text())["rank"]: file for file in capture.glob("*/manifest.json")}
    folder = manifests[1].parent.absolute()
    # The zero byte ends the path, so that a longer one does not match.
    on_workers(f"""
import os
deadly = {bytes(folder)!r} + bytes(1)
_native.work = lambda task, check: os.kill(os.getpid(), 9) if deadly in task else work(task, check)
""")
    report = ks.report(capture, client=client)
    [warning] = report["warnings"]
    assert warning.startswith("rank 1 ")
    assert f"{folder} is left out, since workers died" in warning
    rest = ks.report(capture, rank=[0, 2, 3])
    assert not report["complete"]
    assert all(report[key] == rest[key] for key in ("devices", "kernels", "collectives", "findings"))


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (
            "_native.__version__ = '0.0.1'",
            r"worker tcp://.* has another kernscope, 0\.0\.1; run .*pip install",
        ),
        ("import sys; sys.modules['kernscope'] = None", "cannot import kernscope .*pip install"),
        ("_native.work = lambda *given: work(*given)[:-1]", "cannot use a worker's answer: it was damaged"),
        ("_native.work = lambda *given: 7", "Dask could not run a task"),
        (
            "import shutil; _native.work = lambda *given: shutil.rmtree(JOB, True) or work(*given)",
            r"worker tcp://.*cannot open .*/job/worker-.\.json: No such file .* shared folder",
        ),
    ],
)
def test_a_worker_that_cannot_do_the_work_says_why(ks, client, on_workers, code, message):
    on_workers(f"JOB = {os.path.abspath(write_job('job'))!r}; {code}")
    with pytest.raises(ks.Error, match=message):
        ks.report("job", client=client)
    wait_until(
        lambda: not client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)), "no tasks"
    )


@pytest.mark.parametrize("caller", ["command", "python"])
def test_ctrl_c_cancels_the_tasks_and_stops_those_that_run(cluster, client, on_workers, tmp_path, caller):
    # Opening a pipe that nobody writes keeps the native code busy. Workers answer all the same.
    manifest = min(as_capture(write_job("job", ranks=1)).glob("*/manifest.json")).absolute()
    on_workers(f"""
import os
def blocked(task, check):
    os.mkfifo({str(manifest.with_name("journal-000000.bin"))!r})
    try:
        return work(task, check)
    finally:
        os.mkdir({str(tmp_path / "stopped")!r})
_native.work = blocked
""")
    # The client outlives the interrupt, as a notebook's does.
    code = (
        "import distributed, kernscope, sys\n"
        "try: kernscope.report('job.kscope', client=(client := distributed.Client(sys.argv[1])))\n"
        "except KeyboardInterrupt: sys.stdin.read()"
    )
    command = {
        "command": [KERNSCOPE, "report", "job.kscope", "--scheduler", cluster.address],
        "python": [sys.executable, "-c", code, cluster.address],
    }[caller]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, start_new_session=True, **pipes) as process:
        try:
            wait_until(manifest.with_name("journal-000000.bin").exists, "the task")
            time.sleep(0.2)
            assert len(client.run(os.getpid)) == 2
            assert not Path("stopped").exists()
            os.killpg(process.pid, signal.SIGINT)
            wait_until(Path("stopped").exists, "the task's end")
            assert not client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))
            assert b"Traceback" not in process.communicate(timeout=TIMEOUT)[1]
        finally:
            process.kill()


def test_a_scheduler_with_no_workers_and_one_that_goes_away(tmp_path, site_packages, ks):
    import dask.config
    from distributed import Client

    with contextlib.closing(Cluster(tmp_path, site_packages)) as cluster:
        with (
            Client(cluster.address, timeout=TIMEOUT, set_as_default=False) as client,
            dask.config.set({"distributed.comm.timeouts.connect": "2s"}),
            pytest.raises(
                ks.Error, match=f"the scheduler at {cluster.address} (has no workers; start|no longer)"
            ),
        ):
            ks.report(write_job("job"), client=client)

        command = [KERNSCOPE, "report", "job", "--scheduler", cluster.address]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            assert any("has no workers; waiting up to 30 s" in line for line in process.stderr)
            cluster.scheduler.kill()
            assert "the scheduler was lost" in process.stderr.read()
        assert process.returncode == 1


def test_what_is_missing_on_this_side_is_named(installed, monkeypatch):
    def refusal(*arguments, **options):
        return kernscope("report", *arguments, status=1, **options).stderr

    write_job("job")
    monkeypatch.setenv(PATIENCE, "0.2s")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = "tcp://{}:{}".format(*closed.getsockname())
        assert f"cannot reach a Dask scheduler at {address}" in refusal("job", "--scheduler", address)
        closed.listen()
        assert f"cannot reach a Dask scheduler at {address}" in refusal("job", "--scheduler", address)
        trace = Path("job/worker-1.json").read_text()
        piped = refusal("/dev/stdin", "--scheduler", address, stdin=None, input=trace)
        assert "workers cannot read /dev/stdin" in piped
    assert "cannot read gone.json" in refusal("job", "--scheduler-file", "gone.json")
    for python, lack in [(installed / "python", "needs dask"), ("./gone", "No such file")]:
        monkeypatch.setenv("KERNSCOPE_DASK_PYTHON", str(python))
        message = refusal("job", "--scheduler-file", "gone.json")
        assert "pip install 'kernscope[dask]==" in message
        assert lack in message
