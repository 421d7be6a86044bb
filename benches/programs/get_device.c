// `get_device MODE CALLS` prints the thread's CPU time for each hipGetDevice.
//
// untraced   no hook
// minimal    a hook that only reads the clock twice
// activity   ROCTracer's activity records, which it counts
#define _GNU_SOURCE
#include <roctracer/roctracer.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stopwatch.h"

int hipGetDevice(int *device);
void hipRegisterTracerCallback(int (*hook)(uint32_t, uint32_t, void *));

// As HIP 6 lays it out.
struct frame {
    uint64_t data[1520 / 8], begin_ns, end_ns;
    void (*enter)(uint32_t, struct frame *), (*exit)(uint32_t, struct frame *);
};

static long records;

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_BOOTTIME, &time);
    return time.tv_sec * 1000000000ull + time.tv_nsec;
}

static void minimal_exit(uint32_t op, struct frame *frame) { frame->end_ns = now(); }

static int minimal_hook(uint32_t domain, uint32_t op, void *data) {
    if (domain != ACTIVITY_DOMAIN_HIP_API) return -1;
    struct frame *frame = data;
    frame->data[0] = 1;
    frame->begin_ns = now();
    frame->enter = NULL;
    frame->exit = minimal_exit;
    return 0;
}

static void count_records(const char *begin, const char *end, void *unused) {
    records += (end - begin) / sizeof(roctracer_record_t);
}

int main(int count, char **words) {
    int device, wants_records = strcmp(words[1], "activity") == 0;
    long calls = atol(words[2]);
    if (hipGetDevice(&device)) return 1;
    if (strcmp(words[1], "minimal") == 0) hipRegisterTracerCallback(minimal_hook);
    roctracer_properties_t pool = {.buffer_size = 1 << 20, .buffer_callback_fun = count_records};
    if (wants_records &&
        (roctracer_open_pool(&pool) || roctracer_enable_domain_activity(ACTIVITY_DOMAIN_HIP_API)))
        return 1;

    double start = seconds_on(CLOCK_THREAD_CPUTIME_ID);
    for (long i = 0; i < calls; i++) hipGetDevice(&device);
    printf("cpu_ns %f\n", (seconds_on(CLOCK_THREAD_CPUTIME_ID) - start) / calls * 1e9);

    roctracer_close_pool();
    return records != (wants_records ? calls : 0);
}
