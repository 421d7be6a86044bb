// opencl_work PLATFORM: a fixed amount of work on the first platform whose name holds PLATFORM.
// Ends with 77 if there is none.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#define CHECK(call) check((call), __LINE__)

static void check(cl_int status, int line) {
    if (status == CL_SUCCESS) return;
    std::fprintf(stderr, "line %d: OpenCL error %d\n", line, status);
    std::exit(99);
}

static cl_device_id find_device(const char *wanted) {
    cl_platform_id platforms[16];
    cl_uint count = 0;
    clGetPlatformIDs(16, platforms, &count);
    for (cl_uint i = 0; i < count && i < 16; ++i) {
        char name[256];
        CHECK(clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, nullptr));
        if (!std::strstr(name, wanted)) continue;
        cl_device_id device;
        CHECK(clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, nullptr));
        return device;
    }
    std::exit(77);
}

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    cl_int status;
    cl_device_id device = find_device(argv[1]);
    cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
    CHECK(status);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, nullptr, &status);
    CHECK(status);
    const char *source = "kernel void increment(global int *data) { data[get_global_id(0)] += 1; }";
    cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, &status);
    CHECK(status);
    CHECK(clBuildProgram(program, 1, &device, "", nullptr, nullptr));
    cl_kernel kernel = clCreateKernel(program, "increment", &status);
    CHECK(status);

    const size_t items = 4096, group = 64, bytes = items * sizeof(int);
    std::vector<int> host(items, 1);
    cl_mem data = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, nullptr, &status);
    CHECK(status);
    cl_mem copy = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, nullptr, &status);
    CHECK(status);
    const int zero = 0;
    CHECK(clEnqueueFillBuffer(queue, copy, &zero, sizeof zero, 0, bytes, 0, nullptr, nullptr));
    CHECK(clEnqueueWriteBuffer(queue, data, CL_TRUE, 0, bytes, host.data(), 0, nullptr, nullptr));
    CHECK(clSetKernelArg(kernel, 0, sizeof data, &data));
    for (int i = 0; i < 200; ++i)
        CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &items, &group, 0, nullptr, nullptr));
    CHECK(clEnqueueCopyBuffer(queue, data, copy, 0, 0, bytes / 2, 0, nullptr, nullptr));
    cl_event read;
    CHECK(clEnqueueReadBuffer(queue, copy, CL_TRUE, 0, bytes / 4, host.data(), 0, nullptr, &read));
    CHECK(clFinish(queue));

    cl_ulong end;
    status = clGetEventProfilingInfo(read, CL_PROFILING_COMMAND_END, sizeof end, &end, nullptr);
    std::printf("{\"result\": %d, \"profiling_hidden\": %s}\n", host[0],
                status == CL_PROFILING_INFO_NOT_AVAILABLE ? "true" : "false");
}
