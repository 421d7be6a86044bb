"""The walk notices what is wrong with a page, and goes on."""

import os
from pathlib import Path

import pytest

from docs.manual import steps_in
from docs.walk import GPU, POCL, Rule, Walk, rule_for
from support.commands import TIMEOUT, wait_until


def follow(markdown, *rules, timeout=TIMEOUT):
    with Walk(Path.cwd(), os.environ, timeout) as walk:
        for step in steps_in(markdown):
            walk.take(step, rule_for(step, rules, POCL))
    return walk


def test_steps_share_a_shell_and_may_span_lines():
    page = "```sh\n# A remark\nA=1  # one\n\nfor i in 2 3; do\n  A=$A$i\ndone\necho \\\n  $A >a\n```\n"
    assert [step.line for step in steps_in(page)] == [3, 5, 8]
    assert follow(page + "```text\nan output\n```\n").failures == []
    assert Path("reader/a").read_text() == "123\n"


@pytest.mark.parametrize(
    ("block", "rule", "fault"),
    [
        ("sh\nfalse", {}, "it gave 1"),
        ("sh\nfalse | true", {}, "it gave 1"),
        ("sh\nfalse && true", {}, "it gave 1"),
        ("sh\nfor c in false true; do $c; done", {}, "it gave 1"),
        ("sh\nexit", {}, "ended the shell"),
        ("sh\nfalse", {"on": GPU, "skip": "elsewhere"}, "it gave 1"),
        ("sh\ntrue", {"before": "false"}, "preparing"),
        ("sh\ntrue", {"after": "! true"}, "then gave 1"),
        ("sh\necho no", {"stays": "ready"}, "did not keep running"),
        ("sh\necho no", {"says": "yes"}, "did not say"),
        ("console\n$ echo no\nyes", {"as_shown": True}, "what the page shows"),
        ("python\nraise SystemExit(3)", {"run": "python3 $BLOCK"}, "it gave 3"),
        ("\nmake", {}, "no rule"),
        ("sql\nSELECT 1", {}, "no rule"),
        ("text\nkernscope report INPUT", {}, "no rule"),
    ],
)
def test_a_fault_is_named_and_hides_no_later_step(block, rule, fault):
    page = f"```{block}\n```\n\n```sh\ntouch reached\n```\n"
    [failure] = follow(page, Rule("^touch"), Rule("", **rule)).failures
    assert fault in failure
    assert Path("reader/reached").exists()


def test_a_step_that_hangs_is_ended():
    [failure] = follow("```sh\nsleep 600\n```\n", timeout=0.2).failures
    assert "ran for over" in failure


def test_only_unexpected_warnings_are_kept():
    page = "```sh\necho warning: usual; echo kernscope: warning: odd\n```\n"
    [warning] = follow(page, Rule("", warns="usual")).warnings
    assert warning.endswith(": kernscope: warning: odd")


def test_what_stays_is_ended_with_the_page():
    page = "```sh\nsh -c 'echo $$ >pid; echo ready; exec sleep 600'\nkill -0 $(cat pid)\n```\n"
    assert follow(page, Rule("ready", stays="ready")).failures == []
    status = Path(f"/proc/{int(Path('reader/pid').read_text())}/stat")

    def has_ended():
        try:
            return ") Z" in status.read_text()
        except OSError:
            return True

    wait_until(has_ended, "the step's end")
