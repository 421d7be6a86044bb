"""What a ROCTracer client hears from AMD's real runtimes."""

import json
import os
import shutil
import statistics
from collections import Counter
from pathlib import Path

import pytest

from amd.runtimes import DISPATCH_NS
from support.commands import run
from support.paths import DIST

HSA_API, HSA_OPS, HIP_OPS, HIP_API, HSA_EVT = 0, 1, 2, 3, 7
DISPATCH, COPY = 0, 1
MEBIBYTE = 1 << 20
LOW_HALF = (1 << 32) - 1


def listening(hip, *domains):
    listener = hip.build("listener.c", "-shared", "-lroctracer64")
    return {
        "LD_PRELOAD": f"{hip.environment['LD_PRELOAD']}:{listener}",
        "DOMAINS": "".join(map(str, domains)),
    }


class Heard:
    def __init__(self):
        self.lines = [json.loads(line) for line in Path("heard.jsonl").read_text().splitlines()]

    def matching(self, kind, domain, **fields):
        wanted = {"is": kind, "domain": domain, **fields}.items()
        return [line for line in self.lines if wanted <= line.items()]

    def records(self, domain, **fields):
        return self.matching("record", domain, **fields)

    def callbacks(self, domain, name, field="words"):
        return [line[field] for line in self.matching("callback", domain, name=name)]


def assert_launches_heard_once(heard, count, *domains):
    calls = {call["id"]: call for call in heard.records(HIP_API, name="hipLaunchKernel")}
    assert len(calls) == count
    phases = [(words[0], words[1] & LOW_HALF) for words in heard.callbacks(HIP_API, "hipLaunchKernel")]
    assert phases == [(correlation, phase) for correlation in calls for phase in (0, 1)]
    for domain in domains:
        kernels = [kernel for kernel in heard.records(domain, op=DISPATCH) if "rocclr" not in kernel["text"]]
        assert sorted(kernel["id"] for kernel in kernels) == list(calls)
        assert all(kernel["begin"] >= calls[kernel["id"]]["begin"] for kernel in kernels)
        durations = [kernel["end"] - kernel["begin"] for kernel in kernels]
        assert statistics.median(durations) == pytest.approx(DISPATCH_NS, rel=0.01)
    copies = heard.records(HIP_OPS, op=COPY)
    assert [(copy["name"], copy["bytes"]) for copy in copies] == [
        ("CopyHostToDevice", MEBIBYTE),
        ("CopyDeviceToHost", MEBIBYTE),
    ]
    assert [copy["id"] for copy in copies] == [
        call["id"] for call in heard.records(HIP_API, name="hipMemcpy")
    ]
    assert all(0 < copy["end"] - copy["begin"] < 60e9 for copy in copies)


def test_5000_launches_give_exactly_their_records(hip):
    run(hip.build("scenes.hip"), "launches", "5000", env=os.environ | listening(hip, HIP_API, HIP_OPS))
    heard = Heard()
    assert_launches_heard_once(heard, 5000, HIP_OPS)
    assert [words[4] for words in heard.callbacks(HIP_API, "hipMalloc")] == [MEBIBYTE] * 2
    if not hip.has_legacy_hook:
        assert {(kernel["text"], kernel["device"]) for kernel in heard.records(HIP_OPS, op=DISPATCH)} == {
            ("_Z5alphaPi", 1)
        }


def test_a_client_and_a_recording_each_get_everything_once(hip, record):
    environment = listening(hip, HIP_API, HIP_OPS, HSA_OPS, HSA_EVT)
    report = record([hip.build("scenes.hip"), "launches", "200"], env=environment).whole_report()
    assert (report.total("kernels"), report.by_name("copies")) == (200, {"HtoD": 1, "DtoH": 1})
    heard = Heard()
    assert_launches_heard_once(heard, 200, HIP_OPS, HSA_OPS)
    assert sum(copy["bytes"] for copy in heard.records(HSA_OPS, op=COPY)) == 2 * MEBIBYTE
    assert heard.callbacks(HSA_EVT, "SUBMIT", "text").count("_Z5alphaPi") == 200
    assert "_Z5alphaPi.kd" in heard.callbacks(HSA_EVT, "KSYMBOL", "text")
    objects = heard.matching("callback", HSA_EVT, name="CODEOBJ")
    loads = Counter(line["words"][3] for line in objects if not line["words"][8] & LOW_HALF)
    assert set(loads.values()) == {1}
    assert all(line["text"].startswith(("file://", "memory://")) and line["words"][4] > 0 for line in objects)


def test_hsa_s_calls_work_and_events(hip):
    run(hip.build("hsa_work.c"), "1", env=os.environ | listening(hip, HSA_API, HSA_OPS, HSA_EVT))
    heard = Heard()
    entry, leaving = heard.callbacks(HSA_API, "hsa_amd_memory_async_copy")
    correlation, _, status, target, _, source, _, size, dependencies = leaving
    assert (entry[0], status & LOW_HALF, size, dependencies) == (correlation, 0, MEBIBYTE, 0)
    assert [(copy["id"], copy["bytes"]) for copy in heard.records(HSA_OPS, op=COPY)] == [
        (correlation, MEBIBYTE)
    ]
    # Two 32-bit arguments share a word: the size, and the type, which is zero.
    assert [words[4] for words in heard.callbacks(HSA_API, "hsa_queue_create")] == [64, 64]
    [kernel] = heard.records(HSA_OPS, op=DISPATCH)
    assert kernel["device"] == 1
    allocations = [tuple(words[:2]) for words in heard.callbacks(HSA_EVT, "ALLOCATE")]
    assert allocations == [(source, MEBIBYTE), (target, MEBIBYTE), (source, 0), (target, 0)]
    assert [(words[0], words[2]) for words in heard.callbacks(HSA_EVT, "DEVICE")] == [(1, source)]
    assert [words[:3] for words in heard.callbacks(HSA_EVT, "MEMCOPY")] == [[source, source + 64, 64]]


def test_a_stream_s_host_callback_does_not_hang(hip):
    environment = os.environ | listening(hip, HIP_API, HIP_OPS, HSA_API, HSA_OPS)
    assert run(hip.build("scenes.hip"), "host_callback", "20", env=environment).stdout == "called\n"
    assert len(Heard().records(HIP_OPS, op=DISPATCH)) == 40


@pytest.mark.parametrize("scene", ["host_callback", "host_callback_first"])
def test_a_client_of_hip_alone_does_not_hang_a_host_callback_wherever_it_is_installed(hip, scene, tmp_path):
    folder = tmp_path / "with space"
    folder.mkdir()
    for name in ("libroctracer64.so.4", "libkernscope.so"):
        shutil.copy(DIST / "lib" / name, folder)
    environment = os.environ | listening(hip, HIP_API, HIP_OPS) | {"LD_LIBRARY_PATH": str(folder)}
    assert run(hip.build("scenes.hip"), scene, "3", env=environment).stdout == "called\n"
    assert len(Heard().records(HIP_OPS, op=DISPATCH)) == 6
