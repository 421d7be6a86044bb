"""traced_torch.py CLIENT: the ROCTracer client in the library CLIENT joins PyTorch half-way."""

import ctypes
import sys

import torch

model = torch.nn.Linear(512, 512).cuda()
batch = torch.ones(64, 512, device="cuda")
model(batch).sum().backward()
torch.cuda.synchronize()

client = ctypes.CDLL(sys.argv[1])
client.start_tracing()
for _ in range(10):
    model(batch).sum().backward()
torch.cuda.synchronize()
client.stop_tracing()
