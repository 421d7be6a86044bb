"""The wheel, packed from `target/dist` and installed by pip."""

import importlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.commands import run
from support.paths import ROOT

# Outside `cargo xtask test`, whichever test comes first compiles the module.
MAY_BUILD = pytest.mark.timeout(1800)
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]


def xtask(*arguments, status=0):
    """Runs `cargo xtask`, which may compile for longer than `run` would wait."""
    result = subprocess.run(["cargo", "xtask", *arguments], cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == status, result.stderr
    return result


def package(kind, folder):
    return [Path(line) for line in xtask("package", kind, "--host", "--output", folder).stdout.splitlines()]


def environment_with(requirement, folder):
    """The bin folder of a new environment."""
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    subprocess.run(
        [*PIP, "--python", folder / "bin/python", "install", "--no-index", requirement], check=True
    )
    return folder / "bin"


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    """KERNSCOPE_TEST_WHEEL names a built one."""
    if built := os.environ.get("KERNSCOPE_TEST_WHEEL"):
        return Path(built)
    return package("wheel", tmp_path_factory.mktemp("packed"))[0]


@pytest.fixture(scope="session")
def installed(wheel, tmp_path_factory):
    """The bin folder of an environment that has only the wheel: its Python, and all our commands."""
    return environment_with(wheel, tmp_path_factory.mktemp("wheel"))


@pytest.fixture(scope="session")
def site_packages(installed):
    [folder] = installed.parent.glob("lib/*/site-packages")
    return folder


@pytest.fixture(scope="session")
def ks(site_packages):
    """The installed `kernscope`, imported beside the tests' own packages."""
    sys.path.append(str(site_packages))
    return importlib.import_module("kernscope")
