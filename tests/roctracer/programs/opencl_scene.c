// The `launches` scene of tests/amd/programs/scenes.hip, on OpenCL, as a library.

#include "device.h"

enum { BYTES = 1 << 20 };

int play(const char *scene, int count) {
    (void)scene;
    static char host[BYTES];
    struct device device = open_device();
    cl_command_queue queue = make_queue(device, 0);
    cl_kernel kernel = CREATE(clCreateKernel, build_program(device, "kernel void alpha() {}"), "alpha");
    cl_mem memory = CREATE(clCreateBuffer, device.context, CL_MEM_READ_WRITE, BYTES, NULL);
    CHECK(clEnqueueWriteBuffer(queue, memory, CL_TRUE, 0, BYTES, host, 0, NULL, NULL));
    for (int i = 0; i < count; i++) launch_one(queue, kernel, NULL, NULL);
    CHECK(clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, BYTES, host, 0, NULL, NULL));
    CHECK(clFinish(queue));
    CHECK(clReleaseMemObject(memory));
    return 0;
}
