"""The libraries as files: what they export, and how they find each other and AMD's."""

import json
import shutil
from pathlib import Path

import pytest

from roctracer.clients import LIB, NEWER_ROCTX, OUR_ROCTX, ROCTRACER, amd_roctx, client, play
from support.commands import run
from support.programs import puppet

SINCE_4_0 = """
    activity_pop_external_correlation_id activity_push_external_correlation_id close_pool_expl
    default_pool_expl disable_activity disable_callback disable_domain_activity disable_domain_callback
    disable_op_activity disable_op_callback enable_activity_expl enable_callback enable_domain_activity_expl
    enable_domain_callback enable_op_activity_expl enable_op_callback error_string flush_activity_expl
    flush_buf get_timestamp load mark op_code op_string open_pool_expl set_properties start stop unload
    version_major version_minor
"""
SINCE_4_1 = """
    close_pool default_pool enable_activity enable_domain_activity enable_op_activity flush_activity
    next_record open_pool
"""
NEWER_FUNCTIONS = """
    GetThreadId MarkA NameHipDevice NameHipStream NameHsaAgent NameOsThread ProfilerPause ProfilerResume
    RangePop RangePushA RangeStartA RangeStop
"""


def exports(library):
    lines = run("nm", "--dynamic", "--defined-only", library).stdout.splitlines()
    return {name for _, kind, name in map(str.split, lines) if kind != "A"}


def test_roctracer_exports_amds_symbols_and_versions():
    assert exports(ROCTRACER) == {
        *(f"roctracer_{name}@@ROCTRACER_4.0" for name in SINCE_4_0.split()),
        *(f"roctracer_{name}@@ROCTRACER_4.1" for name in SINCE_4_1.split()),
        *("OnLoad@@ROCTRACER_4.0", "OnUnload@@ROCTRACER_4.0", "HSA_AMD_TOOL_PRIORITY@@ROCTRACER_4.1"),
    }
    assert "Parent 1: ROCTRACER_4.0" in run("readelf", "--version-info", ROCTRACER).stdout


def test_roctx_exports_what_amds_does():
    assert exports(OUR_ROCTX) == exports(amd_roctx())


def test_the_newer_roctx_exports_its_functions_without_versions():
    assert exports(NEWER_ROCTX) == {f"roctx{name}" for name in NEWER_FUNCTIONS.split()}


@pytest.mark.parametrize("roctx", [lambda: OUR_ROCTX, amd_roctx], ids=["ours", "amd"])
def test_the_tracer_works_with_either_roctx(roctx):
    play("loading", "roctx_comes_before_enabling", roctx())


def test_a_link_to_the_tracer_finds_the_core_and_a_lone_copy_says_what_is_missing(tmp_path):
    (tmp_path / "linked").mkdir()
    (tmp_path / "linked" / ROCTRACER.name).symlink_to(ROCTRACER)
    play("loading", "the_clock_needs_no_runtime", LD_PRELOAD=str(tmp_path / "linked" / ROCTRACER.name))
    assert (
        "libkernscope.so" in play("unlinked", "the_core_is_missing", shutil.copy(ROCTRACER, tmp_path)).stdout
    )


def test_a_second_installation_defers_to_the_first(tmp_path):
    copies = [shutil.copy(library, tmp_path) for library in (LIB / "libkernscope.so", ROCTRACER)]
    play("loading", "a_second_installation_shares_the_state", *copies)


def test_a_core_that_was_loaded_before_the_recorders_does_the_recording(record, tmp_path):
    earlier = shutil.copy(LIB / "libkernscope.so", tmp_path)
    recording = record(puppet("push step launch alpha 3 finish pop"), env={"LD_PRELOAD": earlier})
    report = recording.whole_report()
    assert (report.by_name("kernels"), len(report.processes)) == ({"alpha": 3}, 1)
    assert report.by_name("ranges", "device_ns")["step"] > 0


def test_ranges_from_a_private_copy_of_amds_roctx_are_recorded_with_a_warning(record, tmp_path):
    ours_again = shutil.copy(OUR_ROCTX, tmp_path)
    report = record([client("unlinked"), "ranges_from_each_library", amd_roctx(), NEWER_ROCTX]).whole_report()
    assert report.by_name("ranges") == {"started": 2, "pushed": 2}
    assert report.warns_of(str(amd_roctx()), "its ranges are recorded")
    report = record(
        [client("unlinked"), "ranges_from_each_library", ours_again], output="ours"
    ).whole_report()
    assert (report.by_name("ranges"), report.warns_of("ROC-TX")) == ({"started": 1, "pushed": 1}, False)


@pytest.mark.parametrize("roctx", [lambda: OUR_ROCTX, amd_roctx], ids=["ours", "amd"])
@pytest.mark.parametrize("scene", ["roctx_comes_before_enabling", "roctx_comes_after_enabling"])
def test_a_recording_and_a_client_both_get_each_event_once(record, roctx, scene):
    # The client disables its callback half-way.
    ranges = record([client("loading"), scene, roctx()]).whole_report().by_name("ranges")
    assert (ranges["push"], ranges["start"]) == (2, 2)


def test_with_no_preloading_amds_roctx_is_hooked_when_a_runtime_starts(record):
    command = puppet("push early pop launch alpha 1 push late finish pop")
    report = record(command, "--no-preload", env={"LD_PRELOAD": str(amd_roctx())}).report()
    assert "late" in report.by_name("ranges")
    assert report.warns_of("earlier ones were missed")


def test_the_newer_roctx_pauses_a_recording_and_names_things(record):
    recording = record([client("unlinked"), "pauses_and_names"])
    assert recording.rows("SELECT name, count(*) FROM ranges GROUP BY 1 ORDER BY 1") == [
        ("HIP stream 0x10 is uploads", 1),
        ("HSA agent 0x20 is host", 1),
        ("before", 1),
        ("resumed", 2),
    ]
    [manifest] = Path(recording.path).glob("*/manifest.json")
    process = json.loads(manifest.read_text())
    assert list(process["devices"].values()) == ["left card"]
    assert process["threads"][str(process["pid"])] == "loader"


def test_the_newer_roctx_does_nothing_without_a_recording():
    play("unlinked", "pauses_and_names", LD_LIBRARY_PATH=str(LIB))
