"""Gives each test a folder of its own, PoCL as its only device, and ways to record."""

import os
import re
import resource
import signal
import tempfile

import pytest

pytest.register_assert_rewrite("support")

from amd.fixtures import hip, hip6  # noqa: E402, F401
from support.cuda import stand_in  # noqa: E402, F401
from support.paths import KERNSCOPE, TARGET  # noqa: E402
from support.recording import Recording  # noqa: E402
from support.wheel import installed, ks, site_packages, wheel  # noqa: E402, F401

# The tests may themselves run under a job launcher or a profiler.
INHERITED = re.compile(
    r"RANK$|(SLURM|OMPI|MV2|PMIX?|PALS|FLUX|PBS|TORCHELASTIC|KERNSCOPE(?!_TEST)|OPENCL|NVTX|POCL)_"
)


def pytest_sessionstart():
    if not KERNSCOPE.exists():
        pytest.exit(f"{KERNSCOPE} is missing; run these tests with `cargo xtask test`")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Under nohup these are ignored, which programs would inherit. A handler is not inherited.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(autouse=True)
def isolation(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in filter(INHERITED.match, list(os.environ)):
        monkeypatch.delenv(name)
    monkeypatch.setenv("OCL_ICD_VENDORS", "pocl.icd")
    # Compiling a kernel takes seconds, so PoCL's cache is kept between runs.
    monkeypatch.setenv("XDG_CACHE_HOME", str(TARGET / "test-cache"))
    # A kernel that spins must leave a worker for the others, even on one core.
    monkeypatch.setenv("POCL_MAX_PTHREAD_COUNT", "2")
    # Holds what killed recorders leave behind. `tmp_path` is too long for a socket's address.
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("TMPDIR", folder)
        monkeypatch.setenv("XDG_RUNTIME_DIR", folder)
        yield


@pytest.fixture
def start():
    """Starts a `Recording`. Whatever is left of it is killed when the test ends."""
    recordings = []

    def start(*arguments, **options):
        recordings.append(Recording(f"recording-{len(recordings)}", *arguments, **options))
        return recordings[-1]

    yield start
    for recording in recordings:
        recording.clean_up()


@pytest.fixture
def record(start):
    """Records a command to its end, and checks the exit status."""

    def record(*arguments, status=0, **options):
        return start(*arguments, **options).finish(status)

    return record
