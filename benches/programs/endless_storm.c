// endless_storm SECONDS: launches empty kernels as fast as it can, a hundred to a range. No two ranges have the
// same name. It prints its pid at the start, and its own counts at the end.

#include <roctracer/roctx.h>
#include <stdlib.h>
#include <unistd.h>

#include "device.h"
#include "stopwatch.h"

enum { BATCH = 100 };

int main(int count, char **arguments) {
    EXPECT(count == 2);
    struct device device = open_device();
    cl_command_queue queue = make_queue(device, 0);
    cl_kernel kernel = CREATE(clCreateKernel, build_program(device, "kernel void empty(void) {}"), "empty");
    printf("pid %d\n", getpid());
    fflush(stdout);

    long steps = 0;
    for (double end = seconds_on(CLOCK_MONOTONIC) + atof(arguments[1]); seconds_on(CLOCK_MONOTONIC) < end;) {
        char name[32];
        snprintf(name, sizeof name, "step %ld", steps++);
        roctxRangePush(name);
        for (int i = 0; i < BATCH; i++) launch_one(queue, kernel, NULL, NULL);
        CHECK(clFinish(queue));
        roctxRangePop();
    }
    printf("steps %ld\nlaunches %ld\n", steps, steps * BATCH);
    return 0;
}
