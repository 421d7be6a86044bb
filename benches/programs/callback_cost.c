// callback_cost empty|ranges|callbacks THREADS PAIRS: the CPU time of a push and a pop, on each thread.

#include <pthread.h>
#include <roctracer/roctracer.h>
#include <roctracer/roctx.h>
#include <stdlib.h>
#include <string.h>

#include "expect.h"
#include "stopwatch.h"

enum { MOST_THREADS = 64 };

int empty_push(const char *message);
int empty_pop(void);

static long pairs;
static bool empty, callbacks;
static pthread_barrier_t together;
static _Thread_local long counted;

static void count_event(uint32_t domain, uint32_t op, const void *data, void *argument) {
    (void)domain, (void)op, (void)data, (void)argument;
    counted++;
}

static void *work(void *seconds) {
    pthread_barrier_wait(&together);
    double start = seconds_on(CLOCK_THREAD_CPUTIME_ID);
    if (empty) {
        for (long left = pairs; left > 0; left--) {
            empty_push("training step");
            empty_pop();
        }
    } else {
        for (long left = pairs; left > 0; left--) {
            roctxRangePush("training step");
            roctxRangePop();
        }
    }
    *(double *)seconds = seconds_on(CLOCK_THREAD_CPUTIME_ID) - start;
    EXPECT(counted == (callbacks ? 2 * pairs : 0));
    return NULL;
}

int main(int count, char **arguments) {
    EXPECT(count == 4);
    empty = strcmp(arguments[1], "empty") == 0;
    callbacks = strcmp(arguments[1], "callbacks") == 0;
    int threads = atoi(arguments[2]);
    pairs = atol(arguments[3]);
    EXPECT(threads <= MOST_THREADS);
    if (callbacks) EXPECT(roctracer_enable_domain_callback(ACTIVITY_DOMAIN_ROCTX, count_event, NULL) == 0);

    pthread_t workers[MOST_THREADS];
    double seconds[MOST_THREADS] = {0}, total = 0;
    pthread_barrier_init(&together, NULL, threads);
    for (int i = 0; i < threads; i++) EXPECT(pthread_create(&workers[i], NULL, work, &seconds[i]) == 0);
    for (int i = 0; i < threads; i++) {
        pthread_join(workers[i], NULL);
        total += seconds[i];
    }
    printf("cpu_ns %f\n", total * 1e9 / (threads * pairs));
    return 0;
}
