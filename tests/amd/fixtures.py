"""Fixtures that give a `runtimes.Hip`. tests/conftest.py offers them to every test."""

import os

import pytest

from amd.runtimes import HIP_5, HIP_6


def installed(runtime):
    if not runtime.is_installed:
        reason = f"HIP {runtime.version} is missing: `cargo xtask test` needs apt and micromamba for it"
        (pytest.fail if "CI" in os.environ else pytest.skip)(reason)
    return runtime


@pytest.fixture(params=[HIP_5, HIP_6], ids=lambda runtime: f"hip{runtime.version}")
def hip(request):
    return installed(request.param)


@pytest.fixture
def hip6():
    return installed(HIP_6)
