"""Without a CUPTI that it can use, kernscope leaves the program alone and says why it saw nothing."""

import re
from pathlib import Path

from case import gpu_case
from expectations import expect_warning


def expect_explained(case, library):
    recorder = case.record(case.program("endings.cu"), "return", env={"KERNSCOPE_CUPTI": library})
    case.equal("the program's output", recorder.stdout, '{"finished": 100}\n')
    case.expect("what record says", "CUPTI" in recorder.stderr, "a word on CUPTI", recorder.stderr)
    report = case.report()
    case.equal("kernels", report["kernels"], [])
    expect_warning(case, report, "KERNSCOPE_CUPTI")


@gpu_case()
def missing(case):
    expect_explained(case, "/nonexistent")


@gpu_case()
def another_library(case):
    libc = re.search(r"/\S*/libc[.-]\S*", Path("/proc/self/maps").read_text())[0]
    expect_explained(case, libc)
