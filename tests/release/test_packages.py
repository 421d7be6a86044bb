"""The packages that `cargo xtask package` makes for release."""

import os
from pathlib import Path

import pytest

from install import use
from support.commands import run
from support.wheel import environment_with, xtask

pytestmark = pytest.mark.timeout(2 * 3600)


def packages(arch, folder):
    printed = xtask("package", "--arch", arch, "--output", folder).stdout
    wheel, deb, _, tarball = map(Path, printed.splitlines())
    assert wheel.name.endswith(f"-manylinux_2_28_{arch}.whl")
    assert "libc6 (>= 2.28)" in run("dpkg-deb", "--field", deb, "Depends").stdout
    return wheel, deb, tarball


def test_this_machines_wheel_works(tmp_path):
    wheel, _, _ = packages(os.uname().machine, tmp_path)
    bin = environment_with(wheel, tmp_path / "environment")
    use.check_installation(bin)
    code = "import kernscope; print(len(kernscope.open('heat.kscope').report()['kernels']))"
    assert run(bin / "python", "-c", code).stdout == "3\n"


def test_those_for_arm_hold_its_programs_and_the_man_pages(tmp_path):
    _, deb, tarball = packages("aarch64", tmp_path)
    assert run("dpkg-deb", "--field", deb, "Architecture").stdout == "arm64\n"
    run("tar", "--strip-components=1", "-xf", tarball)
    assert "AArch64" in run("readelf", "--file-header", "bin/kernscope").stdout
    assert Path("share/man/man1/kernscope-record.1").is_file()
