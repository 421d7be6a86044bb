"""Real programs on PoCL, each with one known fault. No test depends on how fast the machine is."""

from pathlib import Path

from support.capture import Report
from support.commands import kernscope
from support.programs import program

STEPS = 12


def planted(*arguments):
    return [program(str(Path(__file__).with_name("planted"))), *arguments]


def explain(recording, *options):
    report = Report(recording.path, *options).assert_whole()
    for device in report.devices:
        assert sum(device["idle"].values()) == device["idle_ns"] == device["span_ns"] - device["busy_ns"]
    assert sum(row["idle_ns"] for row in report.idle["host_activities"]) == report.idle["host_ns"]
    return report


def steady_findings(report):
    """A busy machine really does slow single steps down, and may delay the device's worker."""
    return [finding for finding in report.findings if finding["kind"] != "slow_steps"]


def test_a_healthy_program_gets_no_finding(record):
    recording = record(planted("healthy"))
    report = explain(recording, "--step", "iteration")
    was_disturbed = recording.value("SELECT max(duration_ns) > 1.5 * median(duration_ns) FROM kernels")
    was_disturbed |= report.idle["unknown_ns"] > report.steps[0]["busy_p50_ns"] / 2
    assert (steady_findings(report) if was_disturbed else report.findings) == []
    assert report.collectives is None
    [steps] = report.steps
    assert (steps["name"], steps["count"], steps["kernels"]) == ("iteration", STEPS, 1)
    assert steps["busy_ns"] == recording.value("SELECT sum(duration_ns) FROM kernels")


def test_a_sleeping_host_is_named_by_its_range(record):
    recording = record(planted("sleepy"))
    report = explain(recording)
    assert [(it["kind"], it["subject"]) for it in steady_findings(report)] == [("late_launch", "load batch")]
    asleep = sum(row["idle_ns"] for row in report.idle["host_activities"] if row["range"] == "load batch")
    assert asleep > report.idle["total_ns"] / 2
    assert asleep <= report.by_name("ranges", "sum_ns")["load batch"]
    first_finding = kernscope("report", recording.path).stdout.split("\n\n")[1]
    assert first_finding.startswith("1. The device waits for the host")
    assert "load batch" in " ".join(first_finding.split())


def test_a_needless_synchronise_is_blamed_for_the_work_that_it_kept_from_overlapping(record):
    report = explain(record(planted("synchronising")))
    finding = steady_findings(report)[0]
    assert (finding["kind"], finding["subject"]) == ("synchronisation", "clFinish")
    assert "log loss" in finding["text"]
    wait = report.idle["waits"][0]
    assert (wait["range"], wait["count"]) == ("log loss", STEPS)
    assert report.idle["host_ns"] / 2 < wait["idle_ns"] <= report.idle["total_ns"]


def test_one_slow_rank_is_the_straggler(record):
    [path] = planted()
    ranks = [f"RANK={rank} '{path}' rank meeting 2 {sleep}" for rank, sleep in enumerate([0, 60])]
    report = explain(record(["sh", "-c", " & ".join(ranks) + "; wait"]))
    assert (report.findings[0]["kind"], report.findings[0]["subject"]) == ("straggler", "rank 1")
    assert (report.collectives["matched"], report.collectives["clocks"]) == (STEPS, [])
    straggler = report.collectives["straggler"]
    assert straggler["rank"] == 1
    assert straggler["last"] > STEPS / 2
    waiting = next(device for device in report.devices if device["rank"] == 0)
    assert waiting["comm_ns"] / 2 < straggler["cost_ns"] <= waiting["comm_ns"]


def test_a_slow_step_is_an_outlier_and_the_advice_selects_it(record):
    recording = record(planted("hiccup"))
    report = explain(recording, "--step", "^iteration")
    [steps] = report.steps
    assert 7 in [step["number"] for step in steps["outliers"]]
    durations = "SELECT duration_ns FROM ranges WHERE name LIKE 'iteration%' ORDER BY start_ns"
    assert [(step["duration_ns"],) for step in steps["instances"]] == recording.rows(durations)
    [finding] = [finding for finding in report.findings if finding["kind"] == "slow_steps"]
    assert explain(recording, *finding["advice"].split()[-4:]).total("kernels") == 1


def test_prefill_and_decode_are_inferred_and_kept_apart(record):
    steps = explain(record(planted("serving"))).steps
    assert [(it["source"], it["count"], it["kernels"]) for it in steps] == [
        ("inferred", 21, 4),
        ("inferred", 3, 4),
    ]
    assert steps[1]["longest_kernel"] == "prefill"


def test_a_selection_keeps_what_it_names(record):
    recording = record(planted("sleepy"))
    whole = explain(recording, "--step", "iteration")
    starts = [start for (start,) in recording.rows("SELECT start_ns FROM kernels ORDER BY 1")]
    window = explain(recording, "--from", f"{starts[3] - whole.start_ns}ns", "--to", f"@{starts[8]}")
    assert (window.total("kernels"), window.selection["from_ns"]) == (5, starts[3])

    ranges = explain(recording, "--range", "iteration (2|9)$")
    assert ranges.total("kernels") == 2
    assert ranges.idle["total_ns"] < starts[9] - starts[8] + 1

    assert "The selection holds no device work" in kernscope("report", recording.path, "--from", "1h").stdout
    assert explain(recording, "--step", "epoch").warns_of("no whole step", "epoch")
    assert "with a unit" in kernscope("report", recording.path, "--from", "5", status=2).stderr
    assert "no rank 3" in kernscope("report", recording.path, "--rank", "3", status=1).stderr
