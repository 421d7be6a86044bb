// The host side of dump.clh, for C and C++. It needs OpenCL 1.2 and -lkernscope-dump. The manual is
// docs/device-dumps.md.
//
//     kernscope_cl_dump dump;
//     if (kernscope_cl_dump_open(&dump, queue, "dump.json", 0) != CL_SUCCESS) exit(1);
//     kernscope_cl_dump_next_launch(&dump, kernel, 0);
//     clEnqueueNDRangeKernel(queue, kernel, ...);
//     kernscope_cl_dump_save(&dump);
//     kernscope_cl_dump_close(&dump);

#ifndef KERNSCOPE_DUMP_OPENCL_H
#define KERNSCOPE_DUMP_OPENCL_H

#include <CL/cl.h>
#include <stdio.h>
#include <string.h>

#include "detail/dump_library.h"

// A buffer for the kernels of one in-order queue, and the file that it is saved to. For one thread at a time.
typedef struct kernscope_cl_dump {
    ksd_session *session_;
    cl_command_queue queue_;
    cl_mem buffer_;
    int unsaved_;
} kernscope_cl_dump;

#if KERNSCOPE_DUMP

static inline cl_int ksd_cl_fill(const kernscope_cl_dump *dump, cl_uint value, size_t from, size_t to) {
    return clEnqueueFillBuffer(dump->queue_, dump->buffer_, &value, 4, from, to - from, 0, NULL, NULL);
}

static inline cl_int ksd_cl_fetch(const kernscope_cl_dump *dump, size_t bytes) {
    return clEnqueueReadBuffer(dump->queue_, dump->buffer_, CL_TRUE, 0, bytes, ksd_image(dump->session_), 0,
                               NULL, NULL);
}

// Waits for the queue, appends the buffer to the file and empties it.
static inline kernscope_dump_result kernscope_cl_dump_save(kernscope_cl_dump *dump) {
    const uint32_t *image = ksd_image(dump->session_);
    char failure[32];
    cl_int status = ksd_cl_fetch(dump, 4 * KSD_SPARE);
    if (status == CL_SUCCESS) status = ksd_cl_fetch(dump, ksd_used_bytes(image));
    if (status == CL_SUCCESS) status = ksd_cl_fill(dump, 0, 4 * KSD_CURSOR, ksd_used_bytes(image));
    if (status == CL_SUCCESS) status = clFinish(dump->queue_);
    snprintf(failure, sizeof failure, "OpenCL error %d", status);
    dump->unsaved_ = 0;
    return ksd_save(dump->session_, status == CL_SUCCESS ? NULL : failure);
}

// Saves what has not been saved.
static inline void kernscope_cl_dump_close(kernscope_cl_dump *dump) {
    if (dump->unsaved_) kernscope_cl_dump_save(dump);
    if (dump->buffer_) clReleaseMemObject(dump->buffer_);
    if (dump->queue_) clReleaseCommandQueue(dump->queue_);
    ksd_close(dump->session_);
    memset(dump, 0, sizeof *dump);
}

// A failure's cause and cure go to standard error. With no configuration file, the environment or
// `kernscope record --dump` decides. 0 bytes means the default.
static inline cl_int kernscope_cl_dump_open(kernscope_cl_dump *dump, cl_command_queue queue,
                                            const char *config_file, size_t buffer_bytes) {
    cl_context context = NULL;
    cl_command_queue_properties properties = 0;
    char error[2048];
    memset(dump, 0, sizeof *dump);
    cl_int status = clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL);
    clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL);
    if (status != CL_SUCCESS || (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)) {
        fputs("kernscope: a dump needs an in-order queue; create one for the kernels that dump\n", stderr);
        return CL_INVALID_COMMAND_QUEUE;
    }
    dump->session_ = ksd_open(KSD_VERSION, config_file, buffer_bytes, error, sizeof error);
    if (!dump->session_) {
        fprintf(stderr, "kernscope: %s\n", error);
        return CL_INVALID_VALUE;
    }
    uint32_t *image = ksd_image(dump->session_);
    clRetainCommandQueue(dump->queue_ = queue);
    dump->buffer_ = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, ksd_all_bytes(image), image, &status);
    if (status != CL_SUCCESS) {
        fprintf(stderr, "kernscope: cannot set up the dump buffer: OpenCL error %d; ask for a smaller one\n",
                status);
        kernscope_cl_dump_close(dump);
    }
    return status;
}

// Sets the kernel's kernscope_dump_handle argument. Call it before each launch, on the launching thread.
static inline cl_int kernscope_cl_dump_next_launch(kernscope_cl_dump *dump, cl_kernel kernel,
                                                   cl_uint argument) {
    const cl_int status = clSetKernelArg(kernel, argument, sizeof(cl_mem), &dump->buffer_);
    if (status != CL_SUCCESS) return status;
    dump->unsaved_ = 1;
    return ksd_cl_fill(dump, ksd_next_launch(dump->session_), 4 * KSD_LAUNCH, 4 * KSD_LAUNCH + 4);
}

#else

static inline cl_int kernscope_cl_dump_open(kernscope_cl_dump *dump, cl_command_queue queue,
                                            const char *config_file, size_t buffer_bytes) {
    (void)queue, (void)config_file, (void)buffer_bytes;
    memset(dump, 0, sizeof *dump);
    return CL_SUCCESS;
}

static inline cl_int kernscope_cl_dump_next_launch(kernscope_cl_dump *dump, cl_kernel kernel,
                                                   cl_uint argument) {
    return clSetKernelArg(kernel, argument, sizeof(cl_mem), &dump->buffer_);
}

static inline kernscope_dump_result kernscope_cl_dump_save(kernscope_cl_dump *dump) {
    const kernscope_dump_result nothing = {0, 0, 0, 0, 0};
    (void)dump;
    return nothing;
}

static inline void kernscope_cl_dump_close(kernscope_cl_dump *dump) { (void)dump; }

#endif

#endif
