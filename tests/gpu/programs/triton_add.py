"""Launches one Triton kernel 25 times, and prints what Triton's compiler knows about it."""

import json

import torch
import triton
import triton.language as tl


@triton.jit
def add_one(data, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(data + offsets, tl.load(data + offsets) + 1)


def main():
    data = torch.zeros(12 * 1024).cuda()
    with torch.cuda.nvtx.range("triton"):
        for _ in range(25):
            compiled = add_one[(12,)](data, BLOCK=1024, num_warps=8)
    print(json.dumps({"result": data.cpu()[-1].item(), "name": compiled.name}))


if __name__ == "__main__":
    main()
