"""Under torchrun: rank R launches 10 * (R + 1) sine kernels. Gloo, since NCCL refuses to share a GPU."""

import json
import os
import sys

import torch
import torch.distributed as dist


def main():
    dist.init_process_group("gloo")
    rank = dist.get_rank()
    data = torch.ones(1024).cuda()
    for _ in range(10 * (rank + 1)):
        data.sin_()
    dist.all_reduce(data)
    torch.cuda.synchronize()
    # One write, so that the ranks' lines cannot mix.
    sys.stdout.write(json.dumps({f"rank {rank}": os.getpid()}) + "\n")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
