"""Dispatch timestamps and API traces on PoCL, on AMD's runtimes and on the stand-in CUDA driver."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from amd.runtimes import aqlprofile
from rocprofiler.clients import client, compiled, on_cuda, on_hip, on_opencl, scenes
from support.commands import run

# What a sound allocator may keep of three rounds of random calls. Leaked buffers would be tens of times more.
MOST_GROWTH = 256 << 10


class Scenes:
    @pytest.mark.parametrize("scene", scenes("work"))
    def test_scene(self, runtime, scene):
        assert "kernscope" not in runtime.play("work", scene).stderr

    @pytest.mark.parametrize(("scene", "kernels"), [("a_dispatch_tells_all", 500), ("tau_s_sequence", 3)])
    def test_a_recording_and_a_session_each_get_everything(self, runtime, record, scene, kernels):
        recording = record(runtime.command("work", scene), env=runtime.environment)
        assert recording.whole_report().total("kernels") == kernels

    def test_filters_that_match_nothing_are_reported(self, runtime):
        unknown, unmatched = runtime.play("reports", "filters_match_nothing").stderr.splitlines()
        assert "'hipMaloc'" in unknown
        assert "'gamma'" in unmatched

    def test_exit_handlers_get_everything_and_an_active_session_does_no_harm(self, runtime):
        assert runtime.play("reports", "finalising_after_the_runtime_s_exit_handlers").stdout == "3\n"
        assert runtime.play("reports", "leaving_with_an_active_session").stderr == ""


class TestOpenCl(Scenes):
    @pytest.fixture
    def runtime(self):
        return on_opencl()


class TestHip(Scenes):
    @pytest.fixture
    def runtime(self, hip):
        return on_hip(hip)


class TestCuda(Scenes):
    @pytest.fixture
    def runtime(self, stand_in):
        return on_cuda(stand_in)

    def test_the_end_of_a_session_misses_no_buffer(self, runtime):
        assert runtime.play("reports", "cupti_delivers_a_buffer_while_another_is_read").stderr == ""


def test_counted_dispatches_are_described_as_timed_ones_on_hip(hip):
    runtime = on_hip(hip)
    runtime.environment |= aqlprofile(hip)
    runtime.play("reports", "times_beside_a_counter", "SQ_WAVES")


def test_counted_dispatches_are_described_as_timed_ones_on_opencl():
    on_opencl().play("reports", "times_beside_a_counter", "task-clock")


def opening_late(runtime):
    library = compiled("reports", "-shared", "-fPIC", "-lrocprofiler64v2")
    return [compiled("opens_late"), library, "counting_what_is_seen", runtime.library]


def test_what_a_library_sees_that_is_opened_late(hip, record):
    for runtime, count in [(on_hip(hip), 3), (on_opencl(), 0)]:
        alone = run(*opening_late(runtime), env=os.environ | runtime.environment)
        assert alone.stdout == f"{count} calls, {count} kernels, 0 dispatches\n"
        assert alone.stderr.count("HIP started before the library") == bool(count)
        recorded = record(opening_late(runtime), "--force", env=runtime.environment)
        assert recorded.stdout == "3 calls, 3 kernels, 3 dispatches\n"


def at_once(runtimes, name, *arguments):
    """These scenes mostly wait."""
    client(name)
    with ThreadPoolExecutor(len(runtimes)) as pool:
        return list(pool.map(lambda runtime: runtime.play(name, *arguments), runtimes))


@pytest.mark.parametrize("stand_in", [13], indirect=True)
def test_a_kernel_that_never_ends_is_reported_once(hip6, stand_in):
    for result in at_once([on_opencl(), on_hip(hip6), on_cuda(stand_in)], "reports", "a_kernel_never_ends"):
        [line] = result.stderr.splitlines()
        assert line.startswith("kernscope: 1 record(s) of device work lost")


@pytest.mark.parametrize("seed", ["1", "2"])
def test_random_calls_from_several_threads(hip6, seed):
    on_pocl, _ = at_once([on_opencl(), on_hip(hip6)], "stress", "random_calls", seed)
    assert int(on_pocl.stdout) < MOST_GROWTH
