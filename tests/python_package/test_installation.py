"""What the wheel holds, needs and loads."""

import os
import re
import sys
from pathlib import Path

from support.commands import kernscope, run
from support.paths import ROOT
from support.wheel import MAY_BUILD

pytestmark = MAY_BUILD


def test_importing_loads_no_reader_and_no_core(installed):
    code = (
        "import sys; before = set(sys.modules)\n"
        "import kernscope\n"
        "with kernscope.range('a'): kernscope.step()\n"
        "print(*sorted(set(sys.modules) - before), 'libkernscope' in open('/proc/self/maps').read())"
    )
    assert run(installed / "python", "-c", code).stdout == "kernscope kernscope._native False\n"


def test_the_version_is_the_commands(ks):
    assert kernscope("--version").stdout.split() == ["kernscope", ks.__version__]


def test_a_missing_library_is_named(installed):
    Path("t.json").write_text(
        '{"traceEvents": [{"ph": "X", "cat": "kernel", "name": "k", "ts": 1, "dur": 1}]}'
    )
    for call, package in [("tensors()", "numpy"), ("table('kernels').to_pandas()", "pandas")]:
        code = f"import kernscope; kernscope.open('t.json').{call}"
        assert f"pip install {package}" in run(installed / "python", "-c", code, status=1).stderr


def test_the_stubs_agree_with_the_module_and_serve_a_user(site_packages):
    environment = os.environ | {"PYTHONPATH": str(site_packages)}
    # The data libraries' own types are not under test, and take long to read.
    Path("mypy.ini").write_text(
        "[mypy]\nstrict = True\n[mypy-numpy.*,pandas.*]\n"
        "follow_imports = skip\nfollow_imports_for_stubs = True\nignore_missing_imports = True\n"
    )
    stubtest = ["-m", "mypy.stubtest", "--mypy-config-file", "mypy.ini", "kernscope._native"]
    run(sys.executable, *stubtest, env=environment)
    Path("user.py").write_text(
        "import kernscope, show_kernel_debug_data\n"
        "@kernscope.range('f')\n"
        "def f(x: int) -> str: return str(x)\n"
        "with kernscope.range('a'): kernscope.open('a')['kernels'].columns.append(f(1))\n"
        "f('wrong')\n"
        "kernscope.open('a').report(rank='wrong')\n"
    )
    errors = run(sys.executable, "-m", "mypy", "user.py", env=environment, status=1).stdout
    assert re.findall(r"^(\S+): error", errors, re.MULTILINE) == ["user.py:5", "user.py:6"], errors


def test_the_wheel_shares_the_commands_compiled_dependencies():
    def features(package):
        options = ["--offline", "--edges", "normal,build", "--prefix", "none", "--format", "{p}|{f}"]
        options.append("--no-default-features")
        lines = run("cargo", "tree", "--package", package, *options, cwd=ROOT).stdout.splitlines()
        found = {}
        for name, chosen in (line.removesuffix(" (*)").split("|") for line in lines):
            found.setdefault(name, set()).update(chosen.split(","))
        return found

    command, wheel = features("kernscope"), features("kernscope-python")
    shared = command.keys() & wheel.keys()
    assert any(name.startswith("parquet ") for name in shared)
    unshared = {name: command[name] ^ wheel[name] for name in shared if command[name] != wheel[name]}
    assert not unshared, "add these features to crates/same-features/Cargo.toml"
