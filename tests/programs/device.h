// The OpenCL set-up that the traced programs share. Any error ends the program with status 99.

#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS

#include <CL/cl.h>

#include "expect.h"

#define CHECK(call) EXPECT((call) == CL_SUCCESS)

// Calls a function whose last parameter takes the error code.
#define CREATE(function, ...)                                                 \
    ({                                                                        \
        cl_int creation_status;                                               \
        __auto_type created = function(__VA_ARGS__, &creation_status);        \
        expect(creation_status == CL_SUCCESS, #function, __FILE__, __LINE__); \
        created;                                                              \
    })

struct device {
    cl_device_id id;
    cl_context context;
};

static inline struct device open_device(void) {
    cl_platform_id platform;
    struct device device;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device.id, NULL));
    device.context = CREATE(clCreateContext, NULL, 1, &device.id, NULL, NULL);
    return device;
}

static inline cl_command_queue make_queue(struct device device, cl_command_queue_properties properties) {
    return CREATE(clCreateCommandQueue, device.context, device.id, properties);
}

static inline cl_program build_program(struct device device, const char *source) {
    cl_program program = CREATE(clCreateProgramWithSource, device.context, 1, &source, NULL);
    CHECK(clBuildProgram(program, 1, &device.id, NULL, NULL, NULL));
    return program;
}

// Launches a single work item, after `gate` unless that is null.
static inline void launch_one(cl_command_queue queue, cl_kernel kernel, cl_event gate, cl_event *event) {
    const size_t one = 1;
    CHECK(
        clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, gate ? 1 : 0, gate ? &gate : NULL, event));
}
