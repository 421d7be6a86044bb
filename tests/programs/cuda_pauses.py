"""cuda_pauses.py SCENE [SEED]: a CUDA program on the stand-in driver that opens and closes its own windows."""

import ctypes
import json
import random
import sys
import threading
import time

from cuda_scenes import KERNEL_ACTIVITY, call, driver, launch, run, word

FUNCTIONS = ["cuLaunchKernel", "cuMemcpyAsync", "cuMemAlloc_v2", "cuGraphLaunch", "cuCtxGetCurrent"]


def switch(function):
    def work():
        with call(function):
            pass

    # The stand-in has room for one call on each thread.
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()


def say_what_is_on():
    on = [function for function in FUNCTIONS if driver.has_callback(function.encode())]
    print(json.dumps(on + ["activity"] * driver.is_active(KERNEL_ACTIVITY)))


def await_off(is_on):
    deadline = time.monotonic() + 30
    while is_on():
        assert time.monotonic() < deadline, "it is still on"
        time.sleep(0.001)


def await_dormancy():
    """Of those that the scenes look at, this callback goes off last."""
    await_off(lambda: driver.has_callback(b"cuLaunchKernel"))


def two_windows():
    for name in (b"first", b"second"):
        say_what_is_on()
        run(launch(b"unwanted"))
        switch("cuProfilerStart")
        say_what_is_on()
        run(launch(name))
        switch("cuProfilerStop")
        await_dormancy()


def slow_launch():
    switch("cuProfilerStart")
    with call("cuLaunchKernel", b"slow"):
        switch("cuProfilerStop")
        time.sleep(0.5)
        run(driver.queue_kernel(b"slow", 7, word(0)))
    await_dormancy()


def exit_without_entry():
    """The second call finds what the first left in its scratch word."""
    switch("cuProfilerStart")
    run(launch(b"first"))
    switch("cuProfilerStop")
    await_dormancy()
    with call("cuLaunchKernel", b"unseen"):
        switch("cuProfilerStart")
    slow_launch()


def long_wait():
    switch("cuProfilerStart")
    with call("cuStreamSynchronize"):
        switch("cuProfilerStop")
        await_dormancy()


def resumed_while_going_off():
    chance = random.Random(int(sys.argv[2]))
    driver.disable_slowly(20_000)
    for _ in range(20):
        switch("cuProfilerStart")
        for _ in range(10):
            run(launch(b"wanted"))
            time.sleep(0.002)
        switch("cuProfilerStop")
        await_off(lambda: driver.is_active(KERNEL_ACTIVITY))
        time.sleep(chance.uniform(0, 0.005))


if __name__ == "__main__":
    assert driver.initialize(ctypes.c_uint32(1)) == 1
    globals()[sys.argv[1]]()
