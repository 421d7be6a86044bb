// Makes every kind of memory operation on `buffers`, `images` or `svm`, each with a size of its own.

#include <string.h>

#include "device.h"

#define NO_EVENTS 0, NULL, NULL

enum { BYTES = 65536 };

static const size_t ORIGIN[3];
static unsigned char host[BYTES];

static void use_buffers(struct device device, cl_command_queue queue) {
    cl_mem a = CREATE(clCreateBuffer, device.context, CL_MEM_READ_WRITE, BYTES, NULL);
    cl_mem b = CREATE(clCreateBuffer, device.context, CL_MEM_READ_WRITE, BYTES / 2, NULL);
    const int pattern = 0x07070707;

    CHECK(clEnqueueWriteBuffer(queue, a, CL_TRUE, 0, 1000, host, NO_EVENTS));
    CHECK(clEnqueueFillBuffer(queue, a, &pattern, sizeof pattern, 0, 4000, NO_EVENTS));
    CHECK(clEnqueueCopyBuffer(queue, a, b, 0, 0, 3000, NO_EVENTS));
    CHECK(clEnqueueReadBuffer(queue, b, CL_FALSE, 0, 2000, host, NO_EVENTS));
    CHECK(clFinish(queue));
    EXPECT(host[1999] == 7 && host[2000] == 0);

    CHECK(clEnqueueWriteBufferRect(queue, a, CL_TRUE, ORIGIN, ORIGIN, (size_t[]){10, 3, 2}, 0, 0, 0, 0, host,
                                   NO_EVENTS));
    CHECK(clEnqueueCopyBufferRect(queue, a, b, ORIGIN, ORIGIN, (size_t[]){10, 4, 2}, 0, 0, 0, 0, NO_EVENTS));
    CHECK(clEnqueueReadBufferRect(queue, b, CL_TRUE, ORIGIN, ORIGIN, (size_t[]){10, 5, 2}, 0, 0, 0, 0, host,
                                  NO_EVENTS));

    unsigned char *mapped = CREATE(clEnqueueMapBuffer, queue, a, CL_TRUE, CL_MAP_READ, 0, 500, NO_EVENTS);
    EXPECT(mapped[499] == 7);
    CHECK(clEnqueueUnmapMemObject(queue, a, mapped, NO_EVENTS));
    CHECK(clFinish(queue));
    CHECK(clReleaseMemObject(a));
    CHECK(clReleaseMemObject(b));
}

// A pixel has four bytes.
static void use_images(struct device device, cl_command_queue queue) {
    const cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    const cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 32, .image_height = 16};
    cl_mem a = CREATE(clCreateImage, device.context, CL_MEM_READ_WRITE, &format, &shape, NULL);
    cl_mem b = CREATE(clCreateImage, device.context, CL_MEM_READ_WRITE, &format, &shape, NULL);
    cl_mem buffer = CREATE(clCreateBuffer, device.context, CL_MEM_READ_WRITE, BYTES, NULL);

    CHECK(clEnqueueWriteImage(queue, a, CL_TRUE, ORIGIN, (size_t[]){10, 1, 1}, 0, 0, host, NO_EVENTS));
    CHECK(clEnqueueFillImage(queue, a, (cl_uint[]){1, 2, 3, 4}, ORIGIN, (size_t[]){10, 2, 1}, NO_EVENTS));
    CHECK(clEnqueueCopyImage(queue, a, b, ORIGIN, ORIGIN, (size_t[]){10, 3, 1}, NO_EVENTS));
    CHECK(clEnqueueCopyImageToBuffer(queue, b, buffer, ORIGIN, (size_t[]){10, 4, 1}, 0, NO_EVENTS));
    CHECK(clEnqueueCopyBufferToImage(queue, buffer, a, 0, ORIGIN, (size_t[]){10, 5, 1}, NO_EVENTS));
    CHECK(clEnqueueReadImage(queue, a, CL_TRUE, ORIGIN, (size_t[]){10, 6, 1}, 0, 0, host, NO_EVENTS));
    EXPECT(host[3] == 4);
}

static void use_svm(struct device device, cl_command_queue queue) {
    unsigned char *memory = clSVMAlloc(device.context, CL_MEM_READ_WRITE, BYTES, 0);
    EXPECT(memory != NULL);
    CHECK(clEnqueueSVMMemFill(queue, memory, "\7", 1, 700, NO_EVENTS));
    CHECK(clEnqueueSVMMemcpy(queue, CL_TRUE, host, memory, 600, NO_EVENTS));
    EXPECT(host[599] == 7);
    clSVMFree(device.context, memory);
}

int main(int count, char **arguments) {
    EXPECT(count == 2);
    struct device device = open_device();
    cl_command_queue queue = make_queue(device, 0);
    if (strcmp(arguments[1], "buffers") == 0) use_buffers(device, queue);
    if (strcmp(arguments[1], "images") == 0) use_images(device, queue);
    if (strcmp(arguments[1], "svm") == 0) use_svm(device, queue);
    return 0;
}
