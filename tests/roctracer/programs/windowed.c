// OpenCL calls in and out of the tracer tool's windows.
//
//     windowed on-request   one launch before roctracer_start, two after it, and one after roctracer_stop
//     windowed periodic     calls through several windows; prints each switch, and on stderr its calls

#include <roctracer_ext.h>
#include <roctx.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "device.h"

static atomic_int switches;

static void note(const char *word) {
    roctracer_timestamp_t now;
    roctracer_get_timestamp(&now);
    printf("%s %lu\n", word, now);
    switches++;
}

static void on_start(void) { note("start"); }
static void on_stop(void) { note("stop"); }

static void launch(cl_command_queue queue, cl_kernel kernel, const char *mark, int count) {
    roctxMark(mark);
    for (int i = 0; i < count; i++) launch_one(queue, kernel, NULL, NULL);
    CHECK(clFinish(queue));
}

int main(int count, char **words) {
    struct device device = open_device();
    cl_command_queue queue = make_queue(device, 0);
    if (count > 1 && strcmp(words[1], "periodic") == 0) {
        roctracer_ext_properties_t hooks = {on_start, on_stop};
        EXPECT(roctracer_set_properties(ACTIVITY_DOMAIN_EXT_API, &hooks) == 0);
        int calls = 0;
        for (; switches < 12; calls++, usleep(200)) CHECK(clFinish(queue));
        fprintf(stderr, "%d\n", calls);
        return 0;
    }
    cl_kernel kernel = CREATE(clCreateKernel, build_program(device, "kernel void idle() {}"), "idle");
    launch(queue, kernel, "before", 1);
    roctracer_start();
    launch(queue, kernel, "during", 2);
    roctracer_stop();
    launch(queue, kernel, "after", 1);
    return 0;
}
