"""Release builds: what they need of a system, and that they work on glibc 2.28 and on Arm."""

import json
import re
import sys
from pathlib import Path

import numpy as np
import pytest

from dump.commands import recorded_cases
from dump.records import fifo, printf, save, tensor
from release.systems import arm, built, oldest_glibc
from roctracer.clients import SOURCES, scenes
from support.capture import Capture
from support.commands import run
from support.paths import DIST, PROGRAMS, ROOT
from support.programs import puppet

DEPARTURES = Path(__file__).parent / "programs/departures.c"
MACHINES = {"x86_64": "Advanced Micro Devices X86-64", "aarch64": "AArch64"}
SYSTEMS = {"glibc-2.28": oldest_glibc, "arm": arm}
SYSTEM_LIBRARY = re.compile(r"ld-linux|lib(c|dl|gcc_s|m|pthread)\.so")

# The first test of each processor waits for its build.
pytestmark = pytest.mark.timeout(3600)
each_arch = pytest.mark.parametrize("arch", MACHINES)


@pytest.fixture(params=SYSTEMS)
def system(request):
    return SYSTEMS[request.param]()


def elf_files(dist):
    """Without what only packages take, which is checked as they are made."""
    files = (file for folder in ("bin", "lib") for file in (dist / folder).rglob("*"))
    files = (file for file in files if file.is_file() and not file.is_symlink())
    return sorted(file.relative_to(dist) for file in files if file.read_bytes().startswith(b"\x7fELF"))


def readelf(file, *options):
    return run("readelf", "--wide", *options, file).stdout


@each_arch
def test_no_file_needs_a_glibc_newer_than_2_28(arch):
    assert elf_files(built(arch)) == elf_files(DIST) != []
    for file in (built(arch) / name for name in elf_files(DIST)):
        assert MACHINES[arch] in readelf(file, "--file-header")
        versions = re.findall(r"GLIBC_([\w.]+)", readelf(file, "--version-info"))
        assert max(tuple(map(int, version.split("."))) for version in versions) <= (2, 28), file


def test_arm_files_load_with_pages_of_64_kib():
    for name in elf_files(built("aarch64")):
        alignments = re.findall(r"LOAD .* (0x\w+)\n", readelf(built("aarch64") / name, "--segments"))
        assert set(alignments) == {"0x10000"}, name


def outside_of(library):
    """All that a loader or another library sees of it."""
    dynamic = readelf(library, "--dynamic")
    named = re.findall(r"\((NEEDED|SONAME|RPATH|RUNPATH)\) .*\[(.*)\]", dynamic)
    symbols = [line.split() for line in readelf(library, "--dyn-syms").splitlines()[4:]]
    return {
        "names": sorted(entry for entry in named if not SYSTEM_LIBRARY.match(entry[1])),
        "flags": sorted(re.search(r"\(FLAGS_1\) +Flags: (.*)", dynamic)[1].split()),
        "exports": {(it[3], it[4], it[7]) for it in symbols if it[4] != "LOCAL" and it[6].isdigit()},
        "is_signed": "kernscope" in readelf(library, "--notes"),
        "stack": re.search(r"GNU_STACK.* (RWE?) ", readelf(library, "--segments"))[1],
    }


@each_arch
def test_the_libraries_look_like_those_that_the_systems_compiler_links(arch):
    for name in (name for name in elf_files(DIST) if name.parts[0] == "lib"):
        assert outside_of(built(arch) / name) == outside_of(DIST / name), name


@each_arch
def test_the_unwinder_is_the_systems(arch):
    symbols = readelf(built(arch) / "lib/libkernscope.so", "--dyn-syms")
    assert "UND _Unwind_RaiseException@GCC_3.0" in symbols


def test_the_dump_parser_gives_the_vendors_output(system):
    data, parser = recorded_cases(), system.dist / "bin/show_kernel_debug_data"
    arguments = [data / "cases", "--skip-lossy", "--", *system.launcher, parser]
    assert re.fullmatch(
        r"[1-9]\d* passed, 0 failed\n", run(sys.executable, data / "compare.py", *arguments).stdout
    )


def test_a_dump_is_shown_as_on_this_machine(system):
    halves = np.arange(1 << 16, dtype="uint16").view("float16")
    signed = np.arange(-128, 128, dtype="int8")
    dump = save("dump.bin", fifo(printf("%d %s %f\n", -7, "é", 0.1), tensor(0, halves), tensor(1, signed)))
    arguments = ["dump", "show", "--json", dump]
    assert system.kernscope(*arguments).stdout == run(DIST / "bin/kernscope", *arguments).stdout


def test_a_report_equals_this_machines(system, record):
    fresh = record(
        puppet("push step launch alpha 40 upload 5000 pop thread { launch beta 25 finish } join finish")
    )
    stored = sorted((ROOT / "crates/capture/tests/data").iterdir())
    foreign = (ROOT.parent / "shared/data/traces").glob("*.json.gz")
    for source in [fresh.path, *stored, *foreign]:
        here = json.loads(run(DIST / "bin/kernscope", "report", "--json", source).stdout)
        assert json.loads(system.kernscope("report", "--json", source).stdout) == here
        assert here["processes"]


def test_a_roctx_client_runs_alone_and_recorded(system):
    client = system.compile(PROGRAMS / "roctx_contract.c", "-lroctx64")
    assert system.run(client).stderr == ""
    system.record(client)
    capture = Capture(Path("run.kscope").absolute())
    assert dict(capture.rows("SELECT name, count(*) FROM ranges GROUP BY 1")) == {
        **dict.fromkeys(["outer", "inner", "first", "second", "other thread", "unhooked"], 1),
        **{"deep": 1000, "hooked": 3},
    }
    assert capture.whole_report().counter("unmatched_range_end") == 7


def test_roctracer_calls_back_for_each_range(system):
    client = system.compile(SOURCES / "loading.c", "-lroctracer64")
    for scene in ["roctx_comes_before_enabling", "roctx_comes_after_enabling"]:
        system.run(client, scene, system.dist / "lib/libroctx64.so.4")


def test_roctracer_keeps_its_contract(system):
    hip = system.compile(SOURCES / "mock_hip.c", "-shared", "-fPIC", name="libamdhip64.so.6")
    client = system.compile(SOURCES / "contract.c", "-lroctracer64", "-lroctx64", hip)
    assert scenes("contract")
    for scene in scenes("contract"):
        system.run(client, scene)


def test_exceptions_are_caught_or_pass_through(system):
    system.run(system.compile(SOURCES / "throwing.cpp", "-lroctracer64", "-lroctx64"))


@pytest.mark.parametrize(
    ("how", "printed"),
    [
        ("execl", "1 2 3 4 5 6 7 8"),
        ("execlp", "1 2 3 4 5 6 7 8"),
        ("execle", "1 2 3 4 5 6 7 8 9"),
        ("pthread_exit", ""),
    ],
)
def test_a_recorded_program_may_depart_in_any_way(system, how, printed):
    lines = system.record(system.compile(DEPARTURES, "-lroctracer64", "-lroctx64"), how).stdout.splitlines()
    assert " ".join(lines[1:]) == printed
    assert Capture(Path("run.kscope").absolute()).whole_report().by_name("ranges") == {"last": 1}


def test_the_oldest_glibc_is_the_one_that_runs():
    system = oldest_glibc()
    assert system.record(system.compile(DEPARTURES, "-lroctracer64", "-lroctx64"), "_exit").stdout == "2.28\n"
