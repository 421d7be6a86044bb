"""The wheel's commands, libraries and headers, in each place where pip puts them."""

import base64
import csv
import hashlib
import os
import re
import signal
import sys
import zipfile
from pathlib import Path

import pytest

from install import use
from support.capture import Report
from support.commands import run
from support.paths import DIST
from support.wheel import MAY_BUILD, PIP, environment_with

pytestmark = MAY_BUILD


def test_it_works_in_a_path_with_a_space_and_uninstalls_whole(wheel, tmp_path):
    bin = environment_with(wheel, tmp_path / "an environment")
    prefix = use.check_installation(bin)
    assert prefix == bin.parent / "libexec/kernscope"
    use.check_pkg_config(prefix / "lib/pkgconfig", prefix)
    use.check_cmake(prefix, prefix)
    assert [path.name for path in (bin.parent / "lib").iterdir()] == ["python{}.{}".format(*sys.version_info)]

    run(*PIP, "--python", bin / "python", "uninstall", "--yes", "kernscope")
    run(sys.executable, "-m", "venv", "--without-pip", "new")
    # pip never removes a folder that held only folders.
    assert use.everything_in(bin.parent) == sorted([*use.everything_in(Path("new")), "libexec"])


@pytest.mark.parametrize("scheme", ["--user", "--target", "--prefix"])
def test_the_prefix_is_found_in_each_scheme(wheel, tmp_path, scheme):
    root = tmp_path / "root"
    # pip refuses --user in an environment.
    python = ["--python", Path(sys.executable).resolve()]
    environment = os.environ | {"PYTHONUSERBASE": str(root), "PIP_BREAK_SYSTEM_PACKAGES": "1"}
    place = [scheme] if scheme == "--user" else [scheme, root]
    run(
        *PIP,
        *python,
        "install",
        "--no-index",
        "--no-compile",
        "--ignore-installed",
        *place,
        wheel,
        env=environment,
    )
    [command] = root.glob("**/bin/kernscope")
    assert use.prefix_of(command.parent) == command.parent.parent / "libexec/kernscope"


@pytest.mark.parametrize(
    "names", [["libroctx64.so", "libroctx64.so.4"], ["libroctx64.so.4", "libroctx64.so"]]
)
@pytest.mark.parametrize("is_recorded", [False, True])
def test_roctx_is_one_library_by_all_its_names(installed, names, is_recorded):
    lib = use.prefix_of(installed) / "lib"
    names = [*names, "librocprofiler-sdk-roctx.so", "librocprofiler-sdk-roctx.so.1"]
    code = (
        "import ctypes, sys\n"
        "all = [ctypes.CDLL(path) for path in sys.argv[1:]]\n"
        "print(*(one.roctxRangePushA(b'level') for one in all), *(one.roctxRangePop() for one in all))\n"
        "print(*(one.roctxRangeStartA(b'open') for one in all))\n"
    )
    recorder = [installed / "kernscope", "record", "-o", "run.kscope", "--"] if is_recorded else []
    result = run(*recorder, sys.executable, "-c", code, *(lib / name for name in names))
    assert result.stdout == "0 1 2 3 3 2 1 0\n1 2 3 4\n"
    if is_recorded:
        report = Report("run.kscope")
        assert report.by_name("ranges")["level"] == 4
        assert not report.warns_of("own ROC-TX")


@pytest.mark.parametrize("command", [["kernscope", "record", "--"], ["rocprofv2"]], ids=str)
@pytest.mark.parametrize("signals", ["--default-signal=PIPE,XFSZ", "--ignore-signal=PIPE,XFSZ"])
def test_the_program_starts_as_under_the_plain_build(installed, command, signals):
    def seen(bin, prefix):
        start = ["env", signals, bin / command[0], *command[1:]]
        masks = run(*start, "grep", "-E", "^Sig(Ign|Blk)", "/proc/self/status").stdout
        variables = dict(entry.partition("=")[::2] for entry in run(*start, "env", "-0").stdout.split("\0"))
        return masks, sorted(variables), variables["LD_PRELOAD"].replace(str(prefix), "PREFIX")

    expected = seen(DIST / "bin", DIST)
    assert (int(expected[0].split()[-1], 16) >> (signal.SIGPIPE - 1)) & 1 == ("ignore" in signals)
    assert seen(installed, use.prefix_of(installed)) == expected


def test_rocprof_gives_way_to_rocms_own_unless_named_by_its_path(installed, tmp_path):
    rocm, shims = use.make_rocm(tmp_path / "rocm"), tmp_path / "pyenv/shims"
    shims.mkdir(parents=True)
    (shims / "rocprof").write_text("#!/bin/sh\necho a wrapper\n")
    (shims / "rocprof").chmod(0o755)

    def version(command, *folders):
        path = ":".join(map(str, [installed, *folders]))
        return run(command, "--version", env=os.environ | {"PATH": path}).stdout

    assert version("rocprof", shims, DIST / "bin", rocm / "bin") == "AMD's --version\n"
    assert "kernscope" in version("rocprof", shims)
    assert "kernscope" in version("rocprofv2", rocm / "bin")
    assert "kernscope" in version(installed / "rocprof", rocm / "bin")


def test_the_rocm_layout_comes_and_goes(installed, tmp_path):
    rocm = tmp_path / "rocm"
    for _ in range(2):
        run(installed / "kernscope", "rocm-links", "rocm")
    use.check_rocm_layout(rocm, use.prefix_of(installed))
    run(installed / "kernscope", "rocm-links", "--remove", "rocm")
    assert not rocm.exists()


def test_the_rocm_layout_leaves_a_real_rocm_alone(installed, tmp_path):
    real = use.make_rocm(tmp_path / "rocm-6.4")
    Path("rocm").symlink_to(real)
    before = use.everything_in(real)
    assert "rocm/lib/libroctx64.so.4" in run(installed / "kernscope", "rocm-links", "rocm", status=1).stderr
    run(installed / "kernscope", "rocm-links", "--remove", "rocm", status=1)
    assert use.everything_in(real) == before


def test_the_tag_is_true_to_the_symbols_and_the_record_to_the_files(wheel):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall("all")
    files = {
        str(path.relative_to("all")): path.read_bytes() for path in Path("all").rglob("*") if path.is_file()
    }
    binaries = [f"all/{name}" for name, content in files.items() if content.startswith(b"\x7fELF")]
    needed = re.findall(r"Name: GLIBC_2\.(\d+)", run("readelf", "--version-info", *binaries).stdout)
    assert f"-manylinux_2_{max(map(int, needed))}_{os.uname().machine}." in wheel.name

    [record] = (name for name in files if name.endswith("/RECORD"))
    listed = {name: digest for name, digest, _ in csv.reader(files[record].decode().splitlines())}
    digests = {name: base64.urlsafe_b64encode(hashlib.sha256(data).digest()) for name, data in files.items()}
    assert listed == {name: f"sha256={text.decode().rstrip('=')}" for name, text in digests.items()} | {
        record: ""
    }


def test_it_needs_nothing_and_its_extras_are_loose(installed):
    code = "from importlib.metadata import requires; print(*requires('kernscope'), sep='\\n')"
    requirements = run(installed / "python", "-c", code).stdout.splitlines()
    assert 'dask[distributed]; extra == "dask"' in requirements
    assert all(re.fullmatch(r'[^=<~]+(>=[\d.]+)?; extra == "\w+"', line) for line in requirements)
