"""ROC-TX and NVTX: their contracts, what is recorded, and which work each range is charged."""

import sys

import pytest

from support.commands import run
from support.paths import DIST, PROGRAMS, VENDOR
from support.programs import program, puppet

ROCTX = DIST / "lib" / "libroctx64.so.4"


def assert_charged(recording, kernels_by_range):
    """Each range's device time must be exactly that of the kernels named for it."""
    report = recording.whole_report()
    kernel_ns = report.by_name("kernels", "sum_ns")
    assert all(kernel_ns.values())
    expected = {
        name: sum(kernel_ns[kernel] for kernel in kernels) for name, kernels in kernels_by_range.items()
    }
    assert report.by_name("ranges", "device_ns") == expected


def test_roctx_exports_exactly_the_vendors_versioned_symbols():
    lines = run("nm", "--dynamic", "--defined-only", ROCTX).stdout.splitlines()
    functions = ["MarkA", "RangePop", "RangePushA", "RangeStartA", "RangeStop", "RegisterTracerCallback"]
    functions += ["_version_major", "_version_minor"]
    assert {line.split()[2] for line in lines if " A " not in line} == {
        f"roctx{name}@@ROCTX_4.1" for name in functions
    }
    assert "[libroctx64.so.4]" in run("readelf", "--dynamic", ROCTX).stdout


@pytest.mark.parametrize("language", ["c", "c++"])
@pytest.mark.parametrize(
    ("header", "folder"), [("roctx.h", "include/roctracer"), ("roctracer/roctx.h", "include")]
)
def test_a_client_builds_with_either_spelling_of_the_header(language, header, folder):
    source = f'#include <{header}>\nint main(void) {{ return roctxRangePush("a") + roctxRangePush("b"); }}\n'
    flags = ["-Wall", "-Wextra", "-pedantic", "-Werror", f"-I{DIST / folder}", f"-L{DIST}/lib", "-lroctx64"]
    run("cc", "-x", language, "-", "-o", "client", *flags, input=source, stdin=None)
    run("./client", status=1, env={"LD_LIBRARY_PATH": DIST / "lib"})


def test_roctx_keeps_its_contract_unrecorded():
    assert run(program("roctx_contract")).stderr == ""


def test_roctx_keeps_its_contract_recorded_and_leaves_the_hook_to_the_program(record):
    recording = record([program("roctx_contract")])
    assert dict(recording.rows("SELECT name, count(*) FROM ranges GROUP BY 1")) == {
        **dict.fromkeys(["outer", "inner", "first", "second", "other thread", "unhooked"], 1),
        **{"deep": 1000, "hooked": 3},
    }
    # Three pops too many, and four stops of ids that were not open.
    assert recording.whole_report().counter("unmatched_range_end") == 7


def test_loading_roctx_starts_no_thread(start):
    recording = start(puppet("gate idle"))
    assert run("ls", f"/proc/{recording.reach('idle')}/task").stdout.count("\n") == 1


@pytest.mark.parametrize(
    ("name", "options"), [("libroctx64.so.4", []), ("libroctx64.so", []), (ROCTX, ["--no-preload"])], ids=str
)
def test_odd_messages_survive_from_a_library_opened_at_run_time(record, name, options):
    recording = record([sys.executable, PROGRAMS / "odd_messages.py", name], *options)
    names = [name for (name,) in recording.rows("SELECT name FROM ranges ORDER BY start_ns")]
    plain, _null, empty, bad, escapes, huge, reused = names
    assert (plain, empty, reused) == ("plain", "", "before")
    assert bad.startswith("bad ")
    assert bad.endswith(" bytes")
    assert escapes.startswith('quote" \\ ')
    assert huge.startswith("x" * 1000)
    assert recording.whole_report().counter("text_cut") == 1


def test_marks_and_ranges_have_their_kind_and_extent(record):
    recording = record(puppet("push outer start span mark here sleep 20 stop 1 pop"))
    outer, span, here = recording.rows("SELECT kind, start_ns, end_ns FROM ranges ORDER BY start_ns")
    assert [row[0] for row in (outer, span, here)] == ["thread", "process", "mark"]
    assert outer[1] <= span[1] <= here[1] == here[2] <= span[2] <= outer[2]
    assert span[2] - span[1] >= 19_000_000


def test_a_range_left_open_is_kept(record):
    recording = record(puppet("push forgotten launch alpha 2 finish"))
    assert recording.rows("SELECT name, open FROM ranges") == [("forgotten", True)]
    assert_charged(recording, {"forgotten": ["alpha"]})


def test_work_is_charged_to_the_ranges_that_it_was_launched_in(record):
    script = (
        "push outer launch alpha 30 push inner launch beta 30 pop pop launch delta 30 push waiting finish pop"
    )
    assert_charged(record(puppet(script)), {"outer": ["alpha", "beta"], "inner": ["beta"], "waiting": []})


def test_a_range_inside_its_namesake_is_charged_once(record):
    assert_charged(record(puppet("push step push step launch alpha 30 pop pop finish")), {"step": ["alpha"]})


def test_a_pushed_range_covers_its_thread_and_a_started_one_the_process(record):
    script = """
        push mine start everyone launch alpha 30
        thread { launch beta 30 finish stop 1 } join launch delta 30 pop finish
    """
    assert_charged(record(puppet(script)), {"mine": ["alpha", "delta"], "everyone": ["alpha", "beta"]})


def test_copies_are_charged_too(record):
    report = record(puppet("push load upload 1000000 pop")).whole_report()
    assert report.by_name("ranges", "device_ns")["load"] == report.by_name("copies", "sum_ns")["HtoD"] > 0


@pytest.fixture
def nvtx_recording(record):
    return record([program("nvtx_client", "-isystem", VENDOR / "cuda13/nvidia/cu13/include")])


def test_nvtx_ranges_have_their_text_kind_and_domain(nvtx_recording):
    nvtx_recording.whole_report()
    assert nvtx_recording.rows("SELECT name, kind, domain FROM ranges ORDER BY start_ns") == [
        ("mark", "mark", None),
        ("wide mark \u00e9\U0001f600", "mark", None),
        ("outer", "thread", None),
        ("wide \u4e16\u754c", "thread", None),
        ("extended", "thread", None),
        ("started", "process", None),
        ("crossing", "thread", None),
        ("registered", "thread", "library"),
        ("in domain", "mark", "library"),
        ("in domain", "process", "library"),
    ]


def test_each_nvtx_domain_has_its_own_stack(nvtx_recording):
    first, second, _ = (
        ns for (ns,) in nvtx_recording.rows("SELECT duration_ns FROM kernels ORDER BY start_ns")
    )
    charged = nvtx_recording.report().by_name("ranges", "device_ns")
    assert (charged["crossing"], charged["registered"]) == (first, first + second)
