"""cuda_pauses.py SCENE [SEED]: a CUDA program on the stand-in driver that sets its own windows."""

import ctypes
import random
import sys
import threading
import time

from cuda_scenes import KERNEL_ACTIVITY, call, driver, launch, run, word


def switch(function):
    def work():
        with call(function):
            pass

    # The stand-in has room for one call on each thread.
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()


def await_dormancy():
    deadline = time.monotonic() + 30
    while driver.is_active(KERNEL_ACTIVITY):
        assert time.monotonic() < deadline, "activity is still on"
        time.sleep(0.001)


def two_windows():
    for name in (b"first", b"second"):
        assert launch(b"unwanted") == -1
        switch("cuProfilerStart")
        run(launch(name))
        switch("cuProfilerStop")
        await_dormancy()


def stays_on():
    for name in (b"first", b"second"):
        switch("cuProfilerStart")
        run(launch(name))
        switch("cuProfilerStop")
        time.sleep(0.3)
        assert driver.is_active(KERNEL_ACTIVITY)
        run(launch(b"unwanted"))
        time.sleep(0.01)


def the_driver_starts():
    switch("cuProfilerStart")
    with call("cuDevicePrimaryCtxRetain"):
        time.sleep(0.1)
        assert not driver.is_active(KERNEL_ACTIVITY)
    assert driver.is_active(KERNEL_ACTIVITY)
    run(launch(b"wanted"))


def a_context_is_made_meanwhile():
    the_driver_starts()
    with call("cuCtxCreate_v3"):
        switch("cuProfilerStop")
        time.sleep(0.2)
        assert driver.is_active(KERNEL_ACTIVITY)
    await_dormancy()
    with call("cuCtxCreate_v3"):
        starting = threading.Thread(target=switch, args=["cuProfilerStart"])
        starting.start()
        time.sleep(0.2)
        assert not driver.is_active(KERNEL_ACTIVITY)
    starting.join()
    assert driver.is_active(KERNEL_ACTIVITY)
    run(launch(b"wanted"))


def slow_launch():
    switch("cuProfilerStart")
    with call("cuLaunchKernel", b"slow"):
        switch("cuProfilerStop")
        time.sleep(0.5)
        run(driver.queue_kernel(b"slow", 7, word(0)))
    await_dormancy()


def long_wait():
    switch("cuProfilerStart")
    with call("cuStreamSynchronize"):
        switch("cuProfilerStop")
        await_dormancy()


def resumed_while_going_off():
    chance = random.Random(int(sys.argv[2]))
    driver.disable_slowly(2_000_000)
    for _ in range(12):
        switch("cuProfilerStart")
        for _ in range(10):
            run(launch(b"wanted"))
            time.sleep(0.002)
        switch("cuProfilerStop")
        await_dormancy()
        time.sleep(chance.uniform(0, 0.005))


if __name__ == "__main__":
    assert driver.initialize(ctypes.c_uint32(1)) == 1
    globals()[sys.argv[1]]()
