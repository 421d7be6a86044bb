"""Trains a small transformer to count. Nothing here knows about kernscope.

    kernscope record -- python examples/pytorch/train.py

The model is small and runs eagerly, so the GPU mostly waits for Python to launch the next kernel.
"""

import argparse
import time

import torch

VOCABULARY = 1024
WIDTH = 256
HEADS = 4
LAYERS = 4
BATCH = 8
LENGTH = 128


class Trainer:
    def __init__(self) -> None:
        torch.manual_seed(0)
        nn = torch.nn
        layer = nn.TransformerEncoderLayer(WIDTH, HEADS, 4 * WIDTH, batch_first=True, norm_first=True)
        self.embedding = nn.Embedding(VOCABULARY, WIDTH)
        self.encoder = nn.TransformerEncoder(layer, LAYERS, enable_nested_tensor=False)
        self.head = nn.Linear(WIDTH, VOCABULARY)
        self.model = nn.ModuleList([self.embedding, self.encoder, self.head]).cuda()
        self.mask = nn.Transformer.generate_square_subsequent_mask(LENGTH, device="cuda")
        self.optimizer = torch.optim.AdamW(self.model.parameters(), lr=1e-3)

    def step(self) -> torch.Tensor:
        """Trains on one batch. Returns the loss without waiting for the GPU."""
        nvtx = torch.cuda.nvtx
        with nvtx.range("step"):
            with nvtx.range("load"):
                first = torch.randint(VOCABULARY, (BATCH, 1))
                tokens = ((first + torch.arange(LENGTH + 1)) % VOCABULARY).cuda(non_blocking=True)
            with nvtx.range("forward"), torch.autocast("cuda", dtype=torch.bfloat16):
                hidden = self.encoder(self.embedding(tokens[:, :-1]), mask=self.mask, is_causal=True)
                logits = self.head(hidden)
                loss = torch.nn.functional.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())
            with nvtx.range("backward"):
                loss.backward()
            with nvtx.range("optimizer"):
                self.optimizer.step()
                self.optimizer.zero_grad()
        return loss.detach()


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a small transformer to count.")
    parser.add_argument("--steps", type=int, default=100, help="batches to train on (default: 100)")
    steps = parser.parse_args().steps

    trainer = Trainer()
    began = time.perf_counter()
    for step in range(1, steps + 1):
        loss = trainer.step()
        if step % 20 == 0 or step == steps:
            print(f"step {step}: loss {loss.item():.3f}, {time.perf_counter() - began:.2f} s")


if __name__ == "__main__":
    main()
