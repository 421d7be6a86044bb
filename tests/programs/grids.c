// Launches kernels of every shape, each under its own name.

#include "device.h"

static const char *SOURCE = "kernel void line(void) {}\n"
                            "kernel void box(void) {}\n"
                            "kernel void no_block(void) {}\n"
                            "kernel void task(void) {}\n"
                            "kernel void scratch(local int *memory) { memory[get_local_id(0)] = 1; }\n";

int main(void) {
    struct device device = open_device();
    cl_command_queue queue = make_queue(device, 0);
    cl_program program = build_program(device, SOURCE);

    cl_kernel line = CREATE(clCreateKernel, program, "line");
    CHECK(clEnqueueNDRangeKernel(queue, line, 1, NULL, (size_t[]){96}, (size_t[]){8}, 0, NULL, NULL));

    cl_kernel box = CREATE(clCreateKernel, program, "box");
    CHECK(clEnqueueNDRangeKernel(queue, box, 3, NULL, (size_t[]){20, 18, 14}, (size_t[]){4, 3, 2}, 0, NULL,
                                 NULL));

    cl_kernel no_block = CREATE(clCreateKernel, program, "no_block");
    CHECK(clEnqueueNDRangeKernel(queue, no_block, 2, NULL, (size_t[]){10, 6}, NULL, 0, NULL, NULL));

    CHECK(clEnqueueTask(queue, CREATE(clCreateKernel, program, "task"), 0, NULL, NULL));

    cl_kernel scratch = CREATE(clCreateKernel, program, "scratch");
    CHECK(clSetKernelArg(scratch, 0, 2048, NULL));
    CHECK(clEnqueueNDRangeKernel(queue, scratch, 1, NULL, (size_t[]){4}, (size_t[]){4}, 0, NULL, NULL));

    CHECK(clFinish(queue));
    return 0;
}
