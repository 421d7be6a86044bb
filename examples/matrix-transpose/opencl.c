#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

#include "example.h"

static const char *source =
    "kernel void transpose_tiles(global const float *input, global float *output) {"
    "    const size_t column = get_global_id(0), row = get_global_id(1), width = get_global_size(0);"
    "    output[column * width + row] = input[row * width + column];"
    "}";

static cl_context context;
static cl_command_queue queue;
static cl_program program;
static cl_kernel kernel;
static cl_mem buffers[2];

static void check(cl_int status) {
    if (status == CL_SUCCESS) return;
    fprintf(stderr, "OpenCL: error %d\n", status);
    exit(2);
}

void open_device(void) {
    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status);
    queue = clCreateCommandQueue(context, device, 0, &status);
    check(status);
    program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(status);
    check(clBuildProgram(program, 1, &device, NULL, NULL, NULL));
    kernel = clCreateKernel(program, "transpose_tiles", &status);
    check(status);
    for (cl_uint place = 0; place < 2; place++) {
        buffers[place] = clCreateBuffer(context, CL_MEM_READ_WRITE, MATRIX_BYTES, NULL, &status);
        check(status);
        check(clSetKernelArg(kernel, place, sizeof(cl_mem), &buffers[place]));
    }
}

void transpose(const float *input, float *output) {
    const size_t items[] = {WIDTH, WIDTH}, group[] = {TILE, TILE};
    check(clEnqueueWriteBuffer(queue, buffers[0], CL_TRUE, 0, MATRIX_BYTES, input, 0, NULL, NULL));
    check(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, items, group, 0, NULL, NULL));
    check(clFinish(queue));
    check(clEnqueueReadBuffer(queue, buffers[1], CL_TRUE, 0, MATRIX_BYTES, output, 0, NULL, NULL));
}

void close_device(void) {
    check(clReleaseMemObject(buffers[0]));
    check(clReleaseMemObject(buffers[1]));
    check(clReleaseKernel(kernel));
    check(clReleaseProgram(program));
    check(clReleaseCommandQueue(queue));
    check(clReleaseContext(context));
}
