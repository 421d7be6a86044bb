"""The routes that compile the last commit from scratch."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from install import use
from support.commands import run
from support.mounts import with_own_mounts
from support.paths import ROOT
from support.wheel import environment_with

pytestmark = pytest.mark.timeout(2 * 3600)


@pytest.fixture(scope="module")
def from_cargo(tmp_path_factory):
    root = tmp_path_factory.mktemp("cargo")
    subprocess.run(["cargo", "install", "--git", ROOT.as_uri(), "kernscope", "--root", root], check=True)
    return root / "bin"


@pytest.fixture
def home(from_cargo, tmp_path, monkeypatch):
    """A new home. It is set after the build, which needs the real one."""
    (tmp_path / "a home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "a home"))
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    return tmp_path / "a home"


def test_pip_installs_from_git(tmp_path):
    bin = environment_with(f"git+{ROOT.as_uri()}", tmp_path / "environment")
    use.check_installation(bin)
    code = "import kernscope, show_kernel_debug_data\n"
    code += "print(len(kernscope.open('heat.kscope').report()['kernels']))"
    assert run(bin / "python", "-c", code).stdout == "3\n"


def test_cargo_installs_from_git(from_cargo, home):
    prefix = use.check_installation(from_cargo)
    assert prefix.parent == home / ".local/share/kernscope"
    use.check_pkg_config(prefix / "lib/pkgconfig", prefix)
    use.check_cmake(prefix, prefix)
    run(from_cargo / "kernscope", "rocm-links", "rocm")
    use.check_rocm_layout(Path("rocm").absolute(), prefix)


def test_ranks_may_all_be_the_first_to_run(from_cargo, home):
    code = "import ctypes; ctypes.CDLL('libroctx64.so').roctxMarkA(b'here')"
    python = shutil.which("python3", path=os.defpath)
    record = [from_cargo / "kernscope", "record", "-o"]
    ranks = [subprocess.Popen([*record, f"{rank}.kscope", "--", python, "-c", code]) for rank in range(16)]
    assert [rank.wait() for rank in ranks] == [0] * 16
    assert len(list(home.glob(".local/share/kernscope/*"))) == 1
    assert not list(home.rglob(".partial*"))


@pytest.mark.parametrize("option", ["ro", "noexec"])
def test_a_home_that_cannot_hold_libraries_is_passed_over(from_cargo, home, monkeypatch, option):
    monkeypatch.delenv("XDG_CACHE_HOME")
    launcher = with_own_mounts(f'mount -t tmpfs -o {option} none "$HOME" && exec "$@"')
    maps = run(*launcher, from_cargo / "kernscope", "record", "--", "cat", "/proc/self/maps").stdout
    assert f"{os.environ['TMPDIR']}/kernscope-files-" in maps
