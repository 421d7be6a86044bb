// push_pop ranges|clock THREADS BURSTS PAIRS: times bursts of pushes and pops, or of pairs of clock readings.

#include <pthread.h>
#include <roctracer/roctx.h>
#include <stdlib.h>
#include <string.h>

#include "expect.h"
#include "stopwatch.h"

enum { MOST_THREADS = 64, REST_MICROSECONDS = 30000 };

struct worker {
    pthread_t thread;
    double cpu_seconds, wall_seconds;
};

static long bursts, pairs;
static void (*burst)(void);

static inline void read_clock(void) {
#if defined(__x86_64__)
    __asm__ volatile("rdtsc" ::: "rax", "rdx");
#elif defined(__aarch64__)
    __asm__ volatile("mrs x9, cntvct_el0" ::: "x9");
#else
    seconds_on(CLOCK_MONOTONIC);
#endif
}

static void read_clocks(void) {
    for (long i = 0; i < pairs; i++) {
        read_clock();
        read_clock();
    }
}

static void make_ranges(void) {
    for (long i = 0; i < pairs; i++) {
        roctxRangePush("training step");
        roctxRangePop();
    }
}

static void *work(void *argument) {
    struct worker *worker = argument;
    for (long i = 0; i < bursts; i++) {
        double wall = seconds_on(CLOCK_MONOTONIC), cpu = seconds_on(CLOCK_THREAD_CPUTIME_ID);
        burst();
        worker->cpu_seconds += seconds_on(CLOCK_THREAD_CPUTIME_ID) - cpu;
        worker->wall_seconds += seconds_on(CLOCK_MONOTONIC) - wall;
        usleep(REST_MICROSECONDS);
    }
    return NULL;
}

int main(int count, char **arguments) {
    EXPECT(count == 5);
    burst = strcmp(arguments[1], "ranges") == 0 ? make_ranges : read_clocks;
    int threads = atoi(arguments[2]);
    bursts = atol(arguments[3]);
    pairs = atol(arguments[4]);
    EXPECT(threads <= MOST_THREADS);

    static struct worker workers[MOST_THREADS];
    for (int i = 0; i < threads; i++) EXPECT(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0);
    double cpu_seconds = 0, wall_seconds = 0;
    for (int i = 0; i < threads; i++) {
        pthread_join(workers[i].thread, NULL);
        cpu_seconds += workers[i].cpu_seconds;
        wall_seconds += workers[i].wall_seconds;
    }
    printf("cpu_ns %f\n", cpu_seconds * 1e9 / (threads * bursts * pairs));
    printf("wall_ns %f\n", wall_seconds * 1e9 / (threads * bursts * pairs));
    return 0;
}
