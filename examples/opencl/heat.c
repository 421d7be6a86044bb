// Heat spreading through a square plate, on the first OpenCL device.
//
// An ordinary OpenCL program: only the ROC-TX ranges, which name its phases, have to do with tracing.
// `cargo xtask demo` compiles it, records it and prints the report.

#define CL_TARGET_OPENCL_VERSION 120

#include <CL/cl.h>
#include <math.h>
#include <roctracer/roctx.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 512, CELLS = SIDE * SIDE, ROUNDS = 10, STEPS_PER_ROUND = 20 };
enum { EXIT_NO_DEVICE = 3 };

static const float HEAT_PER_STEP = 100.0f;

static const char *SOURCE =
    "kernel void heat_centre(global float *plate, int side, float heat) {\n"
    "    plate[side / 2 * side + side / 2] += heat;\n"
    "}\n"
    "\n"
    "kernel void diffuse(global const float *from, global float *to, int side) {\n"
    "    int x = get_global_id(0), y = get_global_id(1);\n"
    "    float around = from[y * side + max(x - 1, 0)] + from[y * side + min(x + 1, side - 1)]\n"
    "                 + from[max(y - 1, 0) * side + x] + from[min(y + 1, side - 1) * side + x];\n"
    "    to[y * side + x] = 0.5f * from[y * side + x] + 0.125f * around;\n"
    "}\n"
    "\n"
    "kernel void sum_rows(global const float *plate, global float *sums, int side) {\n"
    "    int y = get_global_id(0);\n"
    "    float sum = 0;\n"
    "    for (int x = 0; x < side; x++) sum += plate[y * side + x];\n"
    "    sums[y] = sum;\n"
    "}\n";

struct simulation {
    cl_command_queue queue;
    cl_kernel heat_centre, diffuse, sum_rows;
    cl_mem plate, next_plate, row_sums;
};

static void check(cl_int status, const char *action) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "heat: cannot %s: OpenCL error %d\n", action, status);
        exit(EXIT_FAILURE);
    }
}

static cl_device_id first_device(void) {
    enum { MOST_PLATFORMS = 16 };
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint count = 0;
    clGetPlatformIDs(MOST_PLATFORMS, platforms, &count);
    for (cl_uint i = 0; i < count && i < MOST_PLATFORMS; i++) {
        cl_device_id device;
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL) == CL_SUCCESS) return device;
    }
    fputs("heat: this machine has no OpenCL device\n", stderr);
    exit(EXIT_NO_DEVICE);
}

static cl_kernel make_kernel(cl_program program, const char *name) {
    cl_int status;
    cl_kernel kernel = clCreateKernel(program, name, &status);
    check(status, "create a kernel");
    return kernel;
}

static cl_mem make_buffer(cl_context context, size_t floats) {
    cl_int status;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, floats * sizeof(float), NULL, &status);
    check(status, "create a buffer");
    return buffer;
}

static struct simulation set_up(void) {
    cl_int status;
    cl_device_id device = first_device();
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "create a context");
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "create a queue");
    cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, &status);
    check(status, "create the program");
    check(clBuildProgram(program, 1, &device, NULL, NULL, NULL), "build the program");
    return (struct simulation){
        .queue = queue,
        .heat_centre = make_kernel(program, "heat_centre"),
        .diffuse = make_kernel(program, "diffuse"),
        .sum_rows = make_kernel(program, "sum_rows"),
        .plate = make_buffer(context, CELLS),
        .next_plate = make_buffer(context, CELLS),
        .row_sums = make_buffer(context, SIDE),
    };
}

#define SET_ARGUMENT(kernel, index, value) \
    check(clSetKernelArg(kernel, index, sizeof(value), &(value)), "set an argument")

static void launch(const struct simulation *s, cl_kernel kernel, size_t width, size_t height) {
    const size_t size[2] = {width, height};
    check(clEnqueueNDRangeKernel(s->queue, kernel, 2, NULL, size, NULL, 0, NULL, NULL), "launch a kernel");
}

// Starts with one degree in every cell.
static void upload_plate(const struct simulation *s) {
    static float plate[CELLS];
    for (int i = 0; i < CELLS; i++) plate[i] = 1.0f;
    check(clEnqueueWriteBuffer(s->queue, s->plate, CL_TRUE, 0, sizeof plate, plate, 0, NULL, NULL), "upload");
}

static void step(struct simulation *s) {
    const cl_int side = SIDE;
    SET_ARGUMENT(s->heat_centre, 0, s->plate);
    SET_ARGUMENT(s->heat_centre, 1, side);
    SET_ARGUMENT(s->heat_centre, 2, HEAT_PER_STEP);
    launch(s, s->heat_centre, 1, 1);

    SET_ARGUMENT(s->diffuse, 0, s->plate);
    SET_ARGUMENT(s->diffuse, 1, s->next_plate);
    SET_ARGUMENT(s->diffuse, 2, side);
    launch(s, s->diffuse, SIDE, SIDE);

    cl_mem old = s->plate;
    s->plate = s->next_plate;
    s->next_plate = old;
}

static double total_heat(const struct simulation *s) {
    const cl_int side = SIDE;
    SET_ARGUMENT(s->sum_rows, 0, s->plate);
    SET_ARGUMENT(s->sum_rows, 1, s->row_sums);
    SET_ARGUMENT(s->sum_rows, 2, side);
    launch(s, s->sum_rows, SIDE, 1);

    float sums[SIDE];
    check(clEnqueueReadBuffer(s->queue, s->row_sums, CL_TRUE, 0, sizeof sums, sums, 0, NULL, NULL),
          "download");
    double total = 0;
    for (int y = 0; y < SIDE; y++) total += sums[y];
    return total;
}

int main(void) {
    roctxRangePush("set up");
    struct simulation simulation = set_up();
    upload_plate(&simulation);
    roctxRangePop();

    for (int round = 1; round <= ROUNDS; round++) {
        roctxRangePush("round");

        roctxRangePush("simulate");
        for (int i = 0; i < STEPS_PER_ROUND; i++) step(&simulation);
        check(clFinish(simulation.queue), "wait for the device");
        roctxRangePop();

        roctxRangePush("measure");
        double total = total_heat(&simulation);
        roctxRangePop();

        roctxRangePop();

        // The edges are insulated, so the plate must hold all the heat that it was given.
        double expected = CELLS + (double)HEAT_PER_STEP * STEPS_PER_ROUND * round;
        if (!(fabs(total - expected) < HEAT_PER_STEP / 10)) {
            fprintf(stderr, "heat: after round %d the plate holds %.1f, not %.1f\n", round, total, expected);
            return EXIT_FAILURE;
        }
    }
    printf("heat: %d steps on a %d x %d plate, and no heat was lost\n", ROUNDS * STEPS_PER_ROUND, SIDE, SIDE);
    return EXIT_SUCCESS;
}
