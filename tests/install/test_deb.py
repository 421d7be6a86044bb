"""The Debian packages, which dpkg installs under a root of the test's own."""

import os
from pathlib import Path

import pytest

from install import use
from support.commands import run
from support.wheel import MAY_BUILD, package

pytestmark = MAY_BUILD


@pytest.fixture(scope="module")
def debs(tmp_path_factory):
    return package("deb", tmp_path_factory.mktemp("debs"))


@pytest.fixture
def root(tmp_path):
    """A system that has only this machine's C libraries, by name."""
    root, database = tmp_path / "root", tmp_path / "root/var/lib/dpkg"
    for folder in [root / "opt", database / "info", database / "updates"]:
        folder.mkdir(parents=True)
    fields = "Package: ${Package}\nStatus: install ok installed\nVersion: ${Version}\n"
    fields += "Architecture: ${Architecture}\nMaintainer: none\nDescription: none\n\n"
    arch = run("dpkg", "--print-architecture").stdout.strip()
    status = run("dpkg-query", "--show", f"--showformat={fields}", f"libc6:{arch}", f"libgcc-s1:{arch}")
    (database / "status").write_text(status.stdout)
    (database / "info/libc6.list").write_text("/.\n/opt\n")
    (database / "info/libgcc-s1.list").write_text("/.\n")
    return root


def dpkg(root, *arguments, status=0):
    options = [f"--root={root}", f"--log={root}/var/log", "--force-script-chrootless", "--force-not-root"]
    environment = os.environ | {"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}
    return run("dpkg", *options, "--path-include=*", *arguments, status=status, env=environment)


def outside_dpkg(root):
    return [path for path in use.everything_in(root) if not path.startswith("var")]


def test_both_install_work_upgrade_and_leave_nothing(debs, root):
    dpkg(root, "--install", debs[0])
    assert sorted(os.listdir(root / "usr")) == ["bin", "libexec", "share"]
    assert sorted(os.listdir(root / "usr/bin")) == ["kernscope", "show_kernel_debug_data"]
    assert not os.listdir(root / "opt")
    for name in ["man/man1/kernscope.1.gz", "zsh/vendor-completions/_kernscope", "doc/kernscope/copyright"]:
        assert (root / "usr/share" / name).stat().st_size > 0

    dpkg(root, "--install", debs[1])
    dpkg(root, "--install", *debs)
    prefix = use.check_installation(root / "usr/bin", root / "opt/rocm/bin")
    use.check_pkg_config(root / "usr/share/pkgconfig", prefix)
    use.check_rocm_layout(root / "opt/rocm", prefix)
    dpkg(root, "--remove", "kernscope", "kernscope-rocm")
    assert outside_dpkg(root) == ["opt"]
    assert "kernscope" not in (root / "var/lib/dpkg/status").read_text()


def test_a_real_rocm_is_left_alone_and_one_without_these_libraries_gets_them(debs, root):
    real, link = use.make_rocm(root / "opt/rocm-6.4"), root / "opt/rocm"
    link.symlink_to(real.name)
    dpkg(root, "--install", debs[0])
    before = outside_dpkg(root)
    assert "is ROCm's own" in dpkg(root, "--install", debs[1], status=1).stderr
    assert outside_dpkg(root) == before
    assert dpkg(root, "--audit").stdout.count("kernscope") == 0

    for file in filter(Path.is_file, list(real.rglob("*"))):
        file.unlink()
    dpkg(root, "--install", debs[1])
    use.check_rocm_layout(link, use.prefix_of(root / "usr/bin"))
    dpkg(root, "--remove", "kernscope-rocm")
    assert (link.is_symlink(), use.everything_in(real)) == (True, ["bin", "lib"])
