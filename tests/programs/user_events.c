// Holds a kernel back with a user event, then lets it `run` or makes it `fail`; or has a launch `refused`.
// In each case, five kernels on another queue finish meanwhile.

#include <string.h>

#include "device.h"

int main(int count, char **arguments) {
    EXPECT(count == 2);
    struct device device = open_device();
    cl_program program = build_program(device, "kernel void held(void) {} kernel void passing(void) {}");
    cl_kernel held = CREATE(clCreateKernel, program, "held");
    cl_kernel passing = CREATE(clCreateKernel, program, "passing");
    cl_command_queue queue = make_queue(device, 0), other_queue = make_queue(device, 0);
    cl_event gate = CREATE(clCreateUserEvent, device.context), event = NULL;

    if (strcmp(arguments[1], "refused") == 0) {
        const size_t one = 1;
        EXPECT(clEnqueueNDRangeKernel(queue, held, 0, NULL, &one, NULL, 0, NULL, &event) ==
               CL_INVALID_WORK_DIMENSION);
        EXPECT(event == NULL);
    } else {
        launch_one(queue, held, gate, &event);
        CHECK(clFlush(queue));
    }

    for (int i = 0; i < 5; i++) launch_one(other_queue, passing, NULL, NULL);
    CHECK(clFinish(other_queue));

    if (strcmp(arguments[1], "run") == 0) {
        CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
        CHECK(clWaitForEvents(1, &event));
    } else if (strcmp(arguments[1], "fail") == 0) {
        CHECK(clSetUserEventStatus(gate, -1));
        EXPECT(clWaitForEvents(1, &event) == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    }
    return 0;
}
