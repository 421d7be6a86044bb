#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <roctracer/roctx.h>
#include <stdio.h>
#include <stdlib.h>

#include "work.h"

enum { KERNELS = 3, ITEMS = 1024 };

static const char *NAMES[KERNELS] = {"gemm", "attention", "reduce"};
static const char *SOURCE = "float mix_in(float x, int rounds) {\n"
                            "    for (int round = 0; round < rounds; round++) x = x * 0.5f + 1;\n"
                            "    return x;\n"
                            "}\n"
                            "#define HERE x[get_global_id(0)]\n"
                            "kernel void gemm(global float *x) { HERE = mix_in(HERE, 200); }\n"
                            "kernel void attention(global float *x) { HERE = mix_in(HERE, 1000); }\n"
                            "kernel void reduce(global float *x) { HERE = mix_in(HERE, 20); }\n";

static cl_command_queue queue;
static cl_kernel kernels[KERNELS];
static cl_mem values;
static float on_host[ITEMS];

static void check(cl_int status) {
    if (status == CL_SUCCESS) return;
    fprintf(stderr, "OpenCL: error %d\n", status);
    exit(2);
}

static void set_up(void) {
    cl_platform_id platform;
    cl_device_id device;
    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    values = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof on_host, on_host, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL);
    check(clBuildProgram(program, 1, &device, NULL, NULL, NULL));
    for (int i = 0; i < KERNELS; i++) {
        kernels[i] = clCreateKernel(program, NAMES[i], NULL);
        check(clSetKernelArg(kernels[i], 0, sizeof values, &values));
    }
}

void work(void) {
    const size_t items = ITEMS, group = 128;
    if (!queue) set_up();
    roctxRangePush("forward");
    for (int i = 0; i < KERNELS; i++) {
        check(clEnqueueNDRangeKernel(queue, kernels[i], 1, NULL, &items, &group, 0, NULL, NULL));
    }
    roctxRangePop();
    check(clEnqueueReadBuffer(queue, values, CL_TRUE, 0, sizeof on_host, on_host, 0, NULL, NULL));
}
