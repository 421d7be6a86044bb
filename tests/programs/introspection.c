// Prints all that a program could learn about a tracer from its queues and events.

#include "device.h"

// The runtime lets go of its own references a moment after a command has finished.
static cl_uint settled_references(cl_event event) {
    cl_uint references = 0;
    for (int tries = 0; tries < 500 && references != 1; tries++) {
        usleep(10000);
        CHECK(clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, sizeof references, &references, NULL));
    }
    return references;
}

static void describe(const char *title, cl_command_queue queue, cl_kernel kernel) {
    cl_command_queue_properties bits;
    CHECK(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof bits, &bits, NULL));
    printf("%s: properties %d, list", title, (int)bits);

    cl_queue_properties list[16];
    size_t bytes;
    CHECK(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, sizeof list, list, &bytes));
    for (size_t i = 0; i < bytes / sizeof *list; i++) printf(" %#x", (unsigned)list[i]);

    cl_event event;
    launch_one(queue, kernel, NULL, &event);
    CHECK(clFinish(queue));
    cl_ulong start = 0, end = 0;
    cl_int status = clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
    clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
    printf(", profiling %d, %s", status, start > 0 && end >= start ? "timed" : "untimed");
    printf(", references %u\n", settled_references(event));

    CHECK(clReleaseEvent(event));
    CHECK(clReleaseCommandQueue(queue));
}

int main(void) {
    struct device device = open_device();
    cl_kernel kernel = CREATE(clCreateKernel, build_program(device, "kernel void probe(void) {}"), "probe");
    const cl_queue_properties unordered[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
    const cl_queue_properties profiled[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
    const cl_queue_properties empty[] = {0};
#define QUEUE_WITH(list) CREATE(clCreateCommandQueueWithProperties, device.context, device.id, list)

    // Each queue is released before the next is made, so a new one may get the address of an old one.
    describe("plain", make_queue(device, 0), kernel);
    describe("profiled", make_queue(device, CL_QUEUE_PROFILING_ENABLE), kernel);
    describe("null list", QUEUE_WITH(NULL), kernel);
    describe("profiled list", QUEUE_WITH(profiled), kernel);
    describe("empty list", QUEUE_WITH(empty), kernel);
    describe("unordered list", QUEUE_WITH(unordered), kernel);
    return 0;
}
