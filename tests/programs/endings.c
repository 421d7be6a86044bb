// endings HOW: runs a kernel without waiting for it through OpenCL, then ends in a way that skips exit handlers.
// The program that replaces it prints what it was given.

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "device.h"

#define ARGUMENTS "sh", "-c", "echo $0 $* $GIVEN", "1", "2", "3", "4", "5", NULL

int main(int count, char **arguments) {
    EXPECT(count == 2);
    struct device device = open_device();
    cl_command_queue queue = make_queue(device, 0);
    cl_kernel kernel = CREATE(clCreateKernel, build_program(device, "kernel void last(void) {}"), "last");
    // A failure returns to the caller, with its stack whole.
    EXPECT(execl("/nonexistent", ARGUMENTS) == -1);

    cl_event event;
    launch_one(queue, kernel, NULL, &event);
    CHECK(clFlush(queue));
    for (cl_int status = CL_QUEUED; status != CL_COMPLETE;)
        CHECK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));

    char *environment[] = {"GIVEN=6", NULL};
    if (strcmp(arguments[1], "execl") == 0) execl("/bin/sh", ARGUMENTS);
    if (strcmp(arguments[1], "execlp") == 0) execlp("sh", ARGUMENTS);
    if (strcmp(arguments[1], "execle") == 0) execle("/bin/sh", ARGUMENTS, environment);
    quick_exit(0);
}
