"""cuda_twins.py CLIENT SCENE: the example's client watches a program on the stand-in CUDA driver."""

import contextlib
import ctypes
import os
import struct
import sys
import time

client = ctypes.CDLL(sys.argv[1])
driver = ctypes.CDLL(os.environ["KERNSCOPE_CUPTI"])
word = ctypes.c_uint64
KERNEL_ACTIVITY = 10
MODULE_LAUNCH = struct.pack("Q7IQQQ", 0xF, 1, 2, 3, 4, 5, 6, 0, 0, 0, 0)


@contextlib.contextmanager
def call(function, parameters=None, symbol=None):
    driver.enter(function.encode(), symbol, parameters)
    yield
    driver.leave(0)


@contextlib.contextmanager
def runtime_call(function, parameters=None):
    driver.enter_runtime(function.encode(), parameters)
    yield
    driver.leave_runtime()


def launch(name, stream=7):
    """`name` is a literal, so it lasts as long as CUPTI's names do."""
    with call("cuLaunchKernel", MODULE_LAUNCH, name):
        return driver.queue_kernel(name, stream, word(0))


def run(work, ns=1000):
    driver.run(work, word(ns))


def start_driver():
    assert driver.initialize(ctypes.c_uint32(2**32 - 3)) == 1


def start():
    client.start_tracing()
    start_driver()


def known_work():
    start()
    address = word()
    allocation = struct.pack("QQ", ctypes.addressof(address), 4096)
    with runtime_call("cudaMalloc_v3020", allocation), call("cuMemAlloc_v2", allocation):
        address.value = 0xABC000
    copy = struct.pack("QQQi", 0xABC000, 0x1000, 4096, 1)
    with runtime_call("cudaMemcpy_v3020", copy), call("cuMemcpyHtoD_v2", copy):
        run(driver.queue_memory(b"HtoD", 7, word(4096)))
    with runtime_call("cudaLaunchKernel_v7000", struct.pack("Q6IQQQ", 0xF, 11, 12, 13, 4, 5, 6, 0, 0, 0)):
        work = launch(b"_Z5saxpyIfEvPT_")
    run(work, 2_000_000)
    run(launch(b"direct"))
    with runtime_call("cudaMemcpy3D_v3020"), call("cuMemcpy3D_v2"):
        run(driver.queue_memory(b"DtoH", 7, word(64)))
    with call("cuMemsetD8Async", struct.pack("QBQQ", 0xABC000, 9, 128, 0)):
        run(driver.queue_memory(b"memset", 7, word(128)))
    with call("cuGraphLaunch", struct.pack("QQ", 1, 0)):
        nodes = [driver.queue_kernel(name, 7, word(node)) for name, node in [(b"first", 1), (b"second", 2)]]
    for node in nodes:
        run(node)
    with call("cuStreamSynchronize", struct.pack("Q", 0)):
        pass


def flush_beside_a_running_kernel():
    start()
    running = launch(b"running")
    run(launch(b"beside", stream=8), 100_000)
    client.flush_records()
    run(running)


def client_comes_late():
    start_driver()
    assert bool(driver.has_subscriber()) == ("KERNSCOPE_SOCKET" in os.environ)
    earlier = launch(b"earlier")
    client.start_tracing()
    run(earlier)
    run(launch(b"later"))


def stop_and_start():
    start()
    with call("cuDevicePrimaryCtxRetain"):
        pass
    run(launch(b"before"))
    with call("cuStreamSynchronize", struct.pack("Q", 0)):
        client.roctracer_stop()
    # It stays on for a recording, and in CUDA 12.
    goes_off = "KERNSCOPE_SOCKET" not in os.environ and driver.api_version() > 130000
    while goes_off and driver.is_active(KERNEL_ACTIVITY):
        time.sleep(0.01)
    run(launch(b"stopped"))
    client.roctracer_start()
    run(launch(b"after"))


def without_cupti():
    os.environ["KERNSCOPE_CUPTI"] = "/nonexistent.so"
    start()


globals()[sys.argv[2]]()
client.stop_tracing()
