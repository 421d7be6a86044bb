// The least that an OpenCL profiler must do: turn profiling on, and read each kernel's times.
// It stores nothing, and serves only a program with one thread, such as the launch storm.

#define CL_TARGET_OPENCL_VERSION 300

#include <CL/cl_layer.h>
#include <stdio.h>
#include <string.h>

enum { MOST_PENDING = 1024 };

static const cl_icd_dispatch *next;
static cl_icd_dispatch ours;
static cl_event pending[MOST_PENDING];
static int pending_count;
static long timed;

static cl_command_queue create_queue(cl_context context, cl_device_id device,
                                     cl_command_queue_properties properties, cl_int *status) {
    return next->clCreateCommandQueue(context, device, properties | CL_QUEUE_PROFILING_ENABLE, status);
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                     const size_t *global, const size_t *local, cl_uint wait_count, const cl_event *waits,
                     cl_event *event) {
    if (!event && pending_count < MOST_PENDING) event = &pending[pending_count++];
    return next->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, wait_count, waits,
                                        event);
}

static cl_int finish(cl_command_queue queue) {
    cl_int status = next->clFinish(queue);
    for (int i = 0; i < pending_count; i++) {
        cl_ulong time = 0;
        for (cl_profiling_info which = CL_PROFILING_COMMAND_QUEUED; which <= CL_PROFILING_COMMAND_END;
             which++) {
            next->clGetEventProfilingInfo(pending[i], which, sizeof time, &time, NULL);
        }
        timed += time != 0;
        next->clReleaseEvent(pending[i]);
    }
    pending_count = 0;
    return status;
}

__attribute__((destructor)) static void print_count(void) {
    printf("timed_by_layer %ld\n", timed);
}

cl_int clGetLayerInfo(cl_layer_info name, size_t size, void *value, size_t *size_ret) {
    const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (name != CL_LAYER_API_VERSION || (value && size < sizeof version)) return CL_INVALID_VALUE;
    if (value) memcpy(value, &version, sizeof version);
    if (size_ret) *size_ret = sizeof version;
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch *target, cl_uint *entries_ret,
                   const cl_icd_dispatch **layer_ret) {
    const cl_uint our_entries = sizeof ours / sizeof(void *);
    next = target;
    ours.clCreateCommandQueue = create_queue;
    ours.clEnqueueNDRangeKernel = launch;
    ours.clFinish = finish;
    *entries_ret = entries < our_entries ? entries : our_entries;
    *layer_ret = &ours;
    return CL_SUCCESS;
}
