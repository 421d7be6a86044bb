#pragma once

#include <time.h>

// CLOCK_MONOTONIC is also the clock of Python's `time.monotonic`.
static inline double seconds_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}
