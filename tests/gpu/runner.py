"""Tests kernscope on an NVIDIA GPU, against known answers.

Runs every function marked @gpu_case in the check_*.py files beside this one. With $OUT set, leaves
there gpu-tests.log (every failure in full) and gpu-tests.tar.gz (outputs, reports, small captures).
"""

import argparse
import importlib
import os
import shutil
import sys
import tarfile
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from case import ALONE, CASES, HERE, ROOT, Case
from compiler import Compiler

# Each case starts a CUDA context or more, and starting many at once only makes them queue.
MOST_AT_ONCE = 12
LARGEST_KEPT_CAPTURE = 1 << 20


def parse_arguments():
    parser = argparse.ArgumentParser(
        prog="tests/gpu/run", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="run only the cases whose name holds NAME")
    parser.add_argument("--list", action="store_true", help="name the cases, and run nothing")
    parser.add_argument("--dist", type=Path, default=ROOT / "target/dist", help="the build to test")
    parser.add_argument("--jobs", type=int, default=MOST_AT_ONCE, help="cases to run at once")
    return parser, parser.parse_args()


def in_turns(definitions):
    """Groups the cases that may share the GPU."""
    turns = {}
    for definition in sorted(definitions, key=lambda d: (d.turn == ALONE, d.turn, not d.slow)):
        turns.setdefault(definition.name if definition.turn == ALONE else definition.turn, []).append(
            definition
        )
    return turns.values()


def run_all(definitions, kernscope, work, jobs, log):
    compiler = Compiler(work / "programs")
    compiler.start_all()
    finished = []
    with ThreadPoolExecutor(jobs) as pool:
        for turn in in_turns(definitions):
            cases = [Case(d, kernscope, compiler, work / "cases" / d.name) for d in turn]
            for future in as_completed([pool.submit(case.execute) for case in cases]):
                case = future.result()
                finished.append(case)
                print(case.headline())
                print(case.headline(), case.details(), sep="\n", file=log, flush=True)
    compiler.close()
    return finished


def archive(cases_folder, destination):
    def unless_large_capture(member):
        if member.isdir() and member.name.endswith(".kscope"):
            files = (cases_folder.parent / member.name).rglob("*")
            if sum(file.stat().st_size for file in files if file.is_file()) > LARGEST_KEPT_CAPTURE:
                return None
        return member if member.size <= LARGEST_KEPT_CAPTURE else None

    with tarfile.open(destination, "w:gz") as tar:
        tar.add(cases_folder, cases_folder.name, filter=unless_large_capture)


def main():
    parser, arguments = parse_arguments()
    for file in sorted(HERE.glob("check_*.py")):
        importlib.import_module(file.stem)
    for name in arguments.names:
        if not any(name in definition.name for definition in CASES):
            parser.error(f"no case's name holds {name!r}; --list names them")
    chosen = [d for d in CASES if not arguments.names or any(name in d.name for name in arguments.names)]
    if arguments.list:
        print(*(definition.name for definition in chosen), sep="\n")
        return 0
    kernscope = arguments.dist.resolve() / "bin/kernscope"
    if not kernscope.is_file():
        parser.error(f"{kernscope} is missing; build it with `cargo xtask dist`")

    began = time.monotonic()
    work = Path(tempfile.mkdtemp(prefix="kernscope-gpu-"))
    out = Path(os.environ.get("OUT") or work)
    out.mkdir(parents=True, exist_ok=True)
    with open(out / "gpu-tests.log", "w") as log:
        cases = run_all(chosen, kernscope, work, arguments.jobs, log)
    if out != work:
        archive(work / "cases", out / "gpu-tests.tar.gz")

    failed = [case for case in cases if case.failures]
    skipped = [case for case in cases if case.skipped and not case.failures]
    for case in failed:
        print(f"\n{case.headline()}\n{case.details(brief=True)}")
    print(
        f"\n{len(cases) - len(failed) - len(skipped)} passed, {len(failed)} failed, "
        f"{len(skipped)} skipped in {time.monotonic() - began:.0f} s"
    )
    if not failed:
        shutil.rmtree(work)
        return 0
    print("failed:", *(case.name for case in failed))
    print(f"in full: {out / 'gpu-tests.log'}; captures: {work / 'cases'}")
    return 1


if __name__ == "__main__":
    sys.exit(main())
