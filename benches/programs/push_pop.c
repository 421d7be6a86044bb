// push_pop ranges|clock THREADS PAIRS: times pushes and pops, or pairs of clock readings.

#include <pthread.h>
#include <roctracer/roctx.h>
#include <stdlib.h>
#include <string.h>

#include "expect.h"
#include "stopwatch.h"

enum { MOST_THREADS = 64 };

static long pairs;

static inline void read_clock(void) {
#if defined(__x86_64__)
    __asm__ volatile("rdtsc" ::: "rax", "rdx");
#elif defined(__aarch64__)
    __asm__ volatile("mrs x9, cntvct_el0" ::: "x9");
#else
    monotonic_seconds();
#endif
}

static void *read_clocks(void *unused) {
    for (long i = 0; i < pairs; i++) {
        read_clock();
        read_clock();
    }
    return unused;
}

static void *make_ranges(void *unused) {
    for (long i = 0; i < pairs; i++) {
        roctxRangePush("training step");
        roctxRangePop();
    }
    return unused;
}

int main(int count, char **arguments) {
    EXPECT(count == 4);
    void *(*work)(void *) = strcmp(arguments[1], "ranges") == 0 ? make_ranges : read_clocks;
    int thread_count = atoi(arguments[2]);
    pairs = atol(arguments[3]);
    EXPECT(thread_count <= MOST_THREADS);

    // Wall time, so that waiting for the recorder counts, as does sharing a core with it.
    pthread_t threads[MOST_THREADS];
    double start = monotonic_seconds();
    for (int i = 0; i < thread_count; i++) EXPECT(pthread_create(&threads[i], NULL, work, NULL) == 0);
    for (int i = 0; i < thread_count; i++) pthread_join(threads[i], NULL);
    printf("pair_ns %f\n", (monotonic_seconds() - start) * 1e9 / pairs);
    return 0;
}
