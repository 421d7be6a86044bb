"""What each function of ROCTracer does, with good input and with bad, alone and under load."""

import pytest

from roctracer.clients import play, scenes


@pytest.mark.parametrize("scene", scenes("contract"))
def test_contract(scene):
    assert play("contract", scene).stderr == ""


@pytest.mark.parametrize("seed", range(3))
def test_every_record_is_accounted_for_while_threads_enable_flush_close_and_fork(seed):
    assert play("stress", "everything_at_once", seed).stderr == ""


@pytest.mark.parametrize("scene", ["a_flood_into_a_slow_client", "pools_come_and_go"])
def test_pool_memory_is_bounded(scene):
    play("stress", scene)
