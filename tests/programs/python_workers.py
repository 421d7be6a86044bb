"""Makes a range here, and one in each of two workers that multiprocessing starts by the method given."""

import ctypes
import multiprocessing
import sys


def make_range(message):
    roctx = ctypes.CDLL("libroctx64.so.4")
    roctx.roctxRangePushA(message)
    roctx.roctxRangePop()


if __name__ == "__main__":
    make_range(b"parent")
    context = multiprocessing.get_context(sys.argv[1])
    workers = [context.Process(target=make_range, args=(b"worker",)) for _ in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    sys.exit(any(worker.exitcode for worker in workers))
