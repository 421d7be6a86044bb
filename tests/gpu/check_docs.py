"""The manual's pages that need a GPU, as they are written. tests/docs/pages.py has the rules."""

import os
import sys

from case import ALONE, HERE, IMPORT_TIMEOUT_S, ROOT, Case, gpu_case

sys.path.append(str(HERE.parent))
from docs.pages import CUDA, TABLE, TORCH, plan
from docs.walk import GPU, Walk


def follow(case: Case, page: str) -> None:
    variables = {
        "PATH": f"{case.kernscope.parent}:{os.environ['PATH']}:/usr/local/cuda/bin",
        "REPOSITORY": ROOT,
        "KIT": case.folder,
    }
    given, steps = plan(page, GPU)
    with Walk(case.folder, os.environ | variables, IMPORT_TIMEOUT_S) as walk:
        if TABLE[page].on_gpu == CUDA:
            walk.prepare("build_kit cuda; usual_programs")
        walk.prepare(given)
        for step, rule in steps:
            if not rule.alone:
                walk.take(step, rule)
        if later := [(step, rule) for step, rule in steps if rule.alone]:
            case.await_turn()
            for step, rule in later:
                walk.take(step, rule)
    case.failures += [f"{page}, {failure}" for failure in walk.failures]
    case.note("\n".join(walk.timings + walk.warnings))


def add_case(page: str) -> None:
    def function(case: Case) -> None:
        follow(case, page)

    function.__name__ = page.removeprefix("docs/").removesuffix(".md").replace("-", "_").lower()
    alone = any(rule.alone for _, rule in plan(page, GPU)[1])
    needs = ["torch"] if TABLE[page].on_gpu == TORCH else []
    gpu_case(ALONE if alone else "", slow=True, needs=needs, prepares=alone)(function)


for name, entry in TABLE.items():
    if entry.on_gpu:
        add_case(name)
