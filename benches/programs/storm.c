// storm LAUNCHES: launches empty kernels as fast as it can, and waits after every hundred.

#include <stdlib.h>

#include "device.h"
#include "stopwatch.h"

enum { BATCH = 100 };

// Not from `getrusage`, whose peak carries over from the process that started this one.
static double peak_mebibytes(void) {
    FILE *status = fopen("/proc/self/status", "r");
    EXPECT(status != NULL);
    char line[256];
    long kibibytes = 0;
    while (fgets(line, sizeof line, status) && sscanf(line, "VmHWM: %ld", &kibibytes) != 1) {}
    fclose(status);
    return kibibytes / 1024.0;
}

int main(int count, char **arguments) {
    EXPECT(count == 2);
    long launches = atol(arguments[1]);
    struct device device = open_device();
    cl_command_queue queue = make_queue(device, 0);
    cl_kernel kernel = CREATE(clCreateKernel, build_program(device, "kernel void empty(void) {}"), "empty");

    // The first launch loads the kernel, so it is not timed.
    launch_one(queue, kernel, NULL, NULL);
    CHECK(clFinish(queue));

    double start = seconds_on(CLOCK_MONOTONIC);
    for (long i = 1; i < launches; i++) {
        launch_one(queue, kernel, NULL, NULL);
        if (i % BATCH == 0) CHECK(clFinish(queue));
    }
    CHECK(clFinish(queue));
    printf("launch_ns %f\n", (seconds_on(CLOCK_MONOTONIC) - start) * 1e9 / (launches - 1));
    printf("peak_mib %f\n", peak_mebibytes());
    printf("leaving_at_s %f\n", seconds_on(CLOCK_MONOTONIC));
    return 0;
}
