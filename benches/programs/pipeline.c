// pipeline STEPS PERCENT: four unlike kernels in each step. `blur` does PERCENT of its usual work.

#include <roctracer/roctx.h>
#include <stdlib.h>

#include "device.h"

enum { ITEMS = 4096, GROUP = 64, WORDS = 1 << 20, KERNELS = 4 };

static const char *SOURCE =
    "#define KERNEL(name, body) kernel void name(global float *data, int rounds) {"
    "    uint id = get_global_id(0), at = id; float x = data[id];"
    "    for (int i = 0; i < rounds; i++) { body; }"
    "    data[id] = x; }\n"
    "KERNEL(multiply, x = x * 0.999f + 0.5f)\n"
    "KERNEL(blur, x = 0.5f * x + 0.25f * data[4096 + id + i])\n"
    "KERNEL(gather, at = at * 1664525u + 1013904223u; x += data[4096 + (at >> 13)])\n"
    "KERNEL(normalise, x = sqrt(x + 2.0f))\n";

int main(int count, char **arguments) {
    EXPECT(count == 3);
    const char *names[KERNELS] = {"multiply", "blur", "gather", "normalise"};
    const int rounds[KERNELS] = {150, atoi(arguments[2]), 40, 20};

    struct device device = open_device();
    cl_command_queue queue = make_queue(device, 0);
    cl_program program = build_program(device, SOURCE);
    cl_mem data = CREATE(clCreateBuffer, device.context, CL_MEM_READ_WRITE, WORDS * sizeof(float), NULL);
    const float one = 1;
    CHECK(clEnqueueFillBuffer(queue, data, &one, sizeof one, 0, WORDS * sizeof(float), 0, NULL, NULL));
    cl_kernel kernels[KERNELS];
    for (int k = 0; k < KERNELS; k++) {
        kernels[k] = CREATE(clCreateKernel, program, names[k]);
        CHECK(clSetKernelArg(kernels[k], 0, sizeof data, &data));
        CHECK(clSetKernelArg(kernels[k], 1, sizeof rounds[k], &rounds[k]));
    }

    const size_t items = ITEMS, group = GROUP;
    for (int steps = atoi(arguments[1]); steps > 0; steps--) {
        roctxRangePush("step");
        for (int k = 0; k < KERNELS; k++)
            CHECK(clEnqueueNDRangeKernel(queue, kernels[k], 1, NULL, &items, &group, 0, NULL, NULL));
        CHECK(clFinish(queue));
        roctxRangePop();
    }
    return 0;
}
