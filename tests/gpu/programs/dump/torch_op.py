"""Builds torch_op.cu in the current folder, against the kernscope prefix given, and calls it."""

import sys
from pathlib import Path

import torch
from torch.utils.cpp_extension import load

prefix = sys.argv[1]
load(
    "torch_op",
    [str(Path(__file__).with_suffix(".cu"))],
    extra_include_paths=[f"{prefix}/include"],
    extra_ldflags=[f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lkernscope-dump"],
    build_directory=".",
    is_python_module=False,
)
with torch.cuda.stream(torch.cuda.Stream()):
    torch.ops.dumping.peek(torch.arange(6, device="cuda", dtype=torch.bfloat16).reshape(2, 3) / 2)
