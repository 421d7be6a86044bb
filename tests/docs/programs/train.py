"""Stands for the reader's script. It needs no PyTorch, and runs for $SECONDS_OF_TRAINING if that is set."""

import ctypes
import os
import time

work = ctypes.CDLL(os.path.join(os.environ["KIT"], "libwork.so")).work


def main():
    work()
    print("training", flush=True)
    end = time.monotonic() + float(os.environ.get("SECONDS_OF_TRAINING", 0))
    for _ in range(19):
        work()
    while time.monotonic() < end:
        work()
        time.sleep(0.02)


if __name__ == "__main__":
    main()
