// Runs softmax.cl on the first OpenCL device. With an argument, it launches one work item too many.

#define CL_TARGET_OPENCL_VERSION 120
#include <kernscope/dump_opencl.h>
#include <stdlib.h>

enum { ROWS = 2, COLUMNS = 8 };

static void check(cl_int status, const char *step) {
    if (status == CL_SUCCESS) return;
    fprintf(stderr, "cannot %s: OpenCL error %d\n", step, status);
    exit(1);
}

static cl_kernel build_kernel(cl_context context, cl_device_id device) {
    static char text[1 << 16];
    FILE *file = fopen("softmax.cl", "r");
    if (!file) {
        perror("softmax.cl");
        exit(1);
    }
    // Without this line, asserts name a temporary file of the compiler's.
    const size_t start = sprintf(text, "#line 1 \"softmax.cl\"\n");
    const size_t length = start + fread(text + start, 1, sizeof text - start, file);
    fclose(file);

    cl_int status;
    const char *source = text;
    cl_program program = clCreateProgramWithSource(context, 1, &source, &length, &status);
    check(status, "load the kernel");
    status = clBuildProgram(program, 1, &device, "-I " KERNSCOPE_INCLUDE, NULL, NULL);
    if (status != CL_SUCCESS) {
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof text, text, NULL);
        fputs(text, stderr);
    }
    check(status, "build the kernel");
    cl_kernel kernel = clCreateKernel(program, "softmax", &status);
    check(status, "find the kernel");
    return kernel;
}

int main(int count, char **arguments) {
    (void)arguments;
    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    check(clGetPlatformIDs(1, &platform, NULL), "find a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "find a device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "create a context");
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "create a queue");
    cl_kernel kernel = build_kernel(context, device);

    float values[ROWS][COLUMNS] = {{0, 1, 2, 3, 4, 5, 6, 7}, {0, 1, 2, 3, 4, 100, 6, 7}};
    cl_mem matrix = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, &status);
    check(status, "create the matrix");
    check(clSetKernelArg(kernel, 1, sizeof(cl_mem), &matrix), "pass the matrix");

    kernscope_cl_dump dump;
    if (kernscope_cl_dump_open(&dump, queue, "dump.json", 0) != CL_SUCCESS) return 1;
    check(kernscope_cl_dump_next_launch(&dump, kernel, 0), "pass the dump");
    const size_t group = count > 1 ? COLUMNS + 1 : COLUMNS, items = ROWS * group;
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL), "launch");
    check(clFinish(queue), "run the kernel");
    const kernscope_dump_result result = kernscope_cl_dump_save(&dump);
    kernscope_cl_dump_close(&dump);
    return result.failed || result.failed_asserts;
}
