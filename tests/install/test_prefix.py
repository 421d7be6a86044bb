"""`cargo xtask install`, into a folder that others share."""

from install import use
from support.wheel import MAY_BUILD, xtask

pytestmark = MAY_BUILD


def test_it_installs_upgrades_and_uninstalls_around_a_rocm(tmp_path):
    root = use.make_rocm(tmp_path / "a prefix")
    before = use.everything_in(root)
    assert "bin/rocprof is left as it is" in xtask("install", "--prefix", root).stderr
    (root / "libexec/kernscope/lib/libkernscope.so").unlink()
    xtask("install", "--prefix", root)
    use.check_installation(root / "bin", root / "libexec/kernscope/bin")
    assert "AMD's" in (root / "bin/rocprof").read_text()
    assert [path for path in use.everything_in(root) if path.startswith("lib/")] == before[-2:]
    xtask("uninstall", "--prefix", root)
    assert use.everything_in(root) == before


def test_another_kernscope_is_not_overwritten(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/kernscope").write_text("from pip")
    assert f"{tmp_path}/bin/kernscope" in xtask("install", "--prefix", tmp_path, status=1).stderr
    assert use.everything_in(tmp_path) == ["bin", "bin/kernscope"]
