// Opens the OpenCL loader to probe it, closes it, and opens it again to work. The last command is still
// unseen by any wait when the loader is closed.

#define CL_TARGET_OPENCL_VERSION 120

#include <CL/cl.h>
#include <dlfcn.h>
#include <unistd.h>

#include "expect.h"

#define CALL(name, ...) ((__typeof__(&name))dlsym(loader, #name))(__VA_ARGS__)

static void use_loader(int probe_only) {
    void *loader = dlopen("libOpenCL.so.1", RTLD_NOW);
    cl_platform_id platform;
    cl_device_id device;
    EXPECT(CALL(clGetPlatformIDs, 1, &platform, NULL) == CL_SUCCESS);
    EXPECT(CALL(clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) == CL_SUCCESS);
    if (!probe_only) {
        cl_context context = CALL(clCreateContext, NULL, 1, &device, NULL, NULL, NULL);
        cl_command_queue queue = CALL(clCreateCommandQueue, context, device, 0, NULL);
        cl_mem buffer = CALL(clCreateBuffer, context, 0, 4096, NULL, NULL);
        cl_int pattern = 7, status = CL_QUEUED;
        cl_event event;
        EXPECT(CALL(clEnqueueFillBuffer, queue, buffer, &pattern, 4, 0, 4096, 0, NULL, &event) == CL_SUCCESS);
        CALL(clFlush, queue);
        while (status != CL_COMPLETE)
            CALL(clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    }
    dlclose(loader);
}

int main(void) {
    use_loader(1);
    use_loader(0);
    usleep(300000);
    return 0;
}
