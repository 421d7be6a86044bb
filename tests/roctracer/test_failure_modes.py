"""Seventeen ways in which AMD's ROCTracer is known to fail, and what ours does instead."""

import os
from pathlib import Path

import pytest

from roctracer.clients import (
    LIB,
    NEWER_ROCTX,
    OUR_ROCTX,
    ROCTRACER,
    SOURCES,
    amd_roctx,
    compiled,
    mock_hip,
    play,
)
from support.commands import run
from support.paths import PROGRAMS


def test_01_a_flush_delivers_everything_and_stop_waits_for_announced_records():
    play("failure_modes", "flush_waits_for_a_buffer_that_was_handed_over")
    assert play("failure_modes", "stop_waits_for_an_announced_record").stderr == ""
    assert "2 activity record(s) lost" in play("failure_modes", "an_announced_record_never_comes").stderr


def test_02_a_buffer_callback_may_write_and_flush():
    play("failure_modes", "a_buffer_callback_writes_and_flushes")
    play("failure_modes", "a_buffer_callback_feeds_itself_for_ever")


def test_03_a_forked_child_traces_by_itself():
    play("failure_modes", "a_child_of_fork_traces")
    play("failure_modes", "a_child_that_skips_fork_handlers_traces")


@pytest.mark.parametrize(
    "roctx", [lambda: OUR_ROCTX, lambda: NEWER_ROCTX, amd_roctx], ids=["ours", "newer", "amd"]
)
def test_04_roctx_that_is_loaded_late_is_traced(roctx):
    play("loading", "roctx_comes_after_enabling", roctx())
    play("loading", "roctx_is_closed_and_opened_again", roctx())


def test_04_hip_is_searched_for_at_every_enable():
    play("loading", "hip_comes_between_two_enables", mock_hip())


def test_05_the_clock_runs_from_the_first_call():
    play("loading", "the_clock_needs_no_runtime")


def test_06_names_are_built_in():
    play("loading", "names_need_no_runtime")


def test_07_closing_a_pool_removes_its_routes():
    play("failure_modes", "closing_removes_routes")
    play("failure_modes", "a_pool_closes_during_a_call")


def test_08_null_pointers_and_a_missing_callback_are_survived():
    play("contract", "null_pointers_are_refused")
    play("failure_modes", "a_pool_with_no_callback_discards")


def test_09_allocators_may_fail_and_buffers_may_be_tiny():
    play("failure_modes", "an_allocator_fails")
    play("failure_modes", "a_tiny_buffer_from_a_custom_allocator")
    run(compiled("throwing.cpp", "throwing", f"-Wl,-rpath,{LIB}", "-lroctracer64", "-lroctx64", "-lstdc++"))


def test_10_a_call_that_got_its_enter_gets_its_exit():
    play("failure_modes", "stop_comes_between_enter_and_exit")


def test_11_the_announcement_of_a_record_is_accepted():
    assert play("failure_modes", "a_record_is_announced").stderr == ""


def test_12_kernels_on_a_queue_keep_their_order_and_the_log_says_so():
    play("failure_modes", "kernels_overlap_on_one_queue", ROCTRACER_LOG="1")
    log = Path(os.environ["TMPDIR"], "roctracer_log.txt").read_text()
    assert "2 activity record(s) had their times adjusted" in log


def test_13_kernels_with_no_id_or_a_shared_one_are_kept():
    play("failure_modes", "kernels_have_no_id_or_share_one")


def real_client(hip):
    return hip.build(SOURCES / "real_hip.cpp", f"-I{PROGRAMS}", "-lroctracer64")


def test_14_records_keep_the_node_number_and_our_report_shows_the_ordinal(record, hip6):
    recording = record([real_client(hip6)], env=hip6.environment)
    assert recording.stdout.split() == ["1", "1"]
    assert [(device["device"], device["memory_ops"]) for device in recording.report().devices] == [(0, 2)]


def test_15_a_streams_host_callback_may_flush(hip):
    assert len(run(real_client(hip), env=os.environ | hip.environment).stdout.split()) == 2


def test_15_no_lock_is_held_across_client_code_and_teardown_loses_nothing():
    play("failure_modes", "client_code_waits_for_other_threads")
    assert play("failure_modes", "the_client_ends_in_exit_handlers").stdout == "45\n"
    play("unlinked", "the_tracer_is_closed_while_it_traces", ROCTRACER, mock_hip())


def test_16_both_generations_of_roctx_feed_one_stream():
    play("loading", "both_generations_of_roctx_feed_one_stream", NEWER_ROCTX, OUR_ROCTX)


def test_17_the_way_to_a_callback_has_no_shared_write():
    play("stress", "callbacks_write_nothing_shared")
