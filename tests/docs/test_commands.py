"""Runs the manual's commands as they are written, from the installed wheel, on PoCL. See pages.py."""

import os
import shutil
import sysconfig
from pathlib import Path

import pytest

from docs.manual import PAGES, ROOT, read, steps_in
from docs.pages import EVERYWHERE, NEEDS_GPU, TABLE, plan
from docs.walk import GPU, POCL, Walk
from support.commands import TIMEOUT
from support.paths import VENDOR
from support.wheel import MAY_BUILD


@pytest.fixture(scope="module")
def reader(installed, tmp_path_factory):
    """The variables of a user who has installed the wheel, and the tools and packages that pages name."""
    kit = tmp_path_factory.mktemp("kit")
    (kit / "node").symlink_to(shutil.which("node"))
    variables = {
        "PATH": f"{installed}:{kit}:/usr/bin:/bin",
        "PYTHONPATH": sysconfig.get_path("purelib"),
        "REPOSITORY": ROOT,
        "VENDOR": VENDOR,
        "KIT": kit,
    }
    with Walk(kit, os.environ | variables, TIMEOUT) as walk:
        walk.prepare("build_kit opencl")
    assert not walk.failures, walk.failures[0]
    return variables


@MAY_BUILD
@pytest.mark.parametrize("page", [page for page in PAGES if steps_in(read(page))])
def test_a_reader_can_follow(page, reader):
    given, steps = plan(page, POCL)
    with Walk(Path.cwd(), os.environ | reader, TIMEOUT) as walk:
        walk.prepare(f"usual_programs; {given}")
        for step, rule in steps:
            walk.take(step, rule)
    if faults := walk.failures + walk.warnings:
        pytest.fail("\n".join([f"{page}, by the rules of tests/docs/pages.py:", *faults]), pytrace=False)


def machines(page):
    return [POCL, GPU] if page in TABLE and TABLE[page].on_gpu else [POCL]


def test_no_entry_is_stale():
    assert set(TABLE) <= set(PAGES)
    used = {page: {rule for m in machines(page) for _, rule in plan(page, m)[1]} for page in PAGES}
    assert [
        (page, r.match) for page, entry in TABLE.items() for r in entry.rules if r not in used[page]
    ] == []
    assert [rule.match for rule in EVERYWHERE if not any(rule in rules for rules in used.values())] == []


@pytest.mark.parametrize("page", TABLE)
def test_what_is_left_to_the_gpu_runs_there(page):
    left = {step for step, rule in plan(page, POCL)[1] if rule.skip == NEEDS_GPU}
    assert left <= {step for step, rule in plan(page, GPU)[1] if not rule.skip and GPU in machines(page)}
