"""Trains for 100 steps of about 25 ms, of which one does far more work on the GPU."""

import json
import time

import torch

STEPS, SLOW = 100, 30

model = torch.nn.Sequential(torch.nn.Linear(256, 256), torch.nn.ReLU(), torch.nn.Linear(256, 1)).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
batch = torch.randn(64, 256, device="cuda")
for step in range(STEPS):
    # What `kernscope.step()` leaves.
    torch.cuda.nvtx.mark(f"ProfilerStep#{step}")
    optimizer.zero_grad()
    model(batch).square().mean().backward()
    optimizer.step()
    if step == SLOW:
        torch.cuda._sleep(1_000_000_000)
    torch.cuda.synchronize()
    time.sleep(0.025)
print(json.dumps({"steps": STEPS, "slow": SLOW}))
