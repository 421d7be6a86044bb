"""The tarball, with the files for build systems, shells and `man` that all packages share."""

import os
import re

import pytest

from install import use
from support.commands import kernscope, run
from support.wheel import MAY_BUILD, package

pytestmark = MAY_BUILD


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tarball")
    run("tar", "-xf", *package("tarball", folder), cwd=folder)
    [unpacked] = folder.glob("kernscope-*-linux")
    return unpacked.rename(folder / "moved elsewhere")


def test_it_works_wherever_it_is_moved(root):
    prefix = use.check_installation(root / "bin")
    assert prefix == root / "libexec/kernscope"
    assert sorted(os.listdir(root)) == ["bin", "libexec", "share"]
    use.check_pkg_config(root / "share/pkgconfig", prefix)
    use.check_cmake(root, prefix)


def test_each_command_has_a_man_page_with_all_its_options(root):
    commands = set(re.findall(r"^  ([a-z-]+)  ", kernscope("--help").stdout, re.MULTILINE)) - {"help"}
    assert {"record", "rocm-links"} <= commands
    helps = {f"kernscope-{name}": kernscope(name, "--help") for name in commands}
    helps["kernscope-rocprof"] = run(root / "bin/rocprof", "--help")
    for name, result in helps.items():
        page = run("groff", "-man", "-Tascii", "-P-cbou", "-rLL=2000n", root / f"share/man/man1/{name}.1")
        assert not [option for option in re.findall(r"--[a-z-]+", result.stdout) if option not in page.stdout]


def test_bash_and_fish_complete_and_zsh_loads(root):
    script = (
        'source "$0"; COMP_WORDS=(kernscope record --st); COMP_CWORD=2;'
        '_kernscope kernscope --st record; echo "${COMPREPLY[@]}"'
    )
    assert (
        "--stacks" in run("bash", "-c", script, root / "share/bash-completion/completions/kernscope").stdout
    )
    script = "source $argv[1]; complete --do-complete 'kernscope pr'"
    offered = run(
        "fish", "--no-config", "-c", script, root / "share/fish/vendor_completions.d/kernscope.fish"
    )
    assert [line.split()[0] for line in offered.stdout.splitlines()] == ["prefix"]
    script = (
        "fpath=($0 $fpath); autoload compinit; compinit -uD; autoload +X $_comps[kernscope]; which _kernscope"
    )
    assert "--stacks" in run("zsh", "-fc", script, root / "share/zsh/site-functions").stdout


def test_the_licences_cover_what_is_linked_and_not_what_only_tests_use(root):
    folder = root / "share/doc/kernscope"
    assert sorted(os.listdir(folder)) == ["LICENSE-APACHE", "LICENSE-MIT", "THIRD-PARTY"]
    notices = (folder / "THIRD-PARTY").read_text()
    crates = set(re.findall(r"^(\S+) \d\S+: \w", notices, re.MULTILINE))
    assert {"parquet", "zstd-sys", "pyo3"} <= crates
    assert "proptest" not in crates
    assert "Apache Arrow" in notices
