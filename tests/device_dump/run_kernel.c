// Launches one of kernels.cl in rounds, with a bystander after each, and saves after every second round.
// It prints each save's result, and leaves an odd last round for the close to save.
// Usage: run_kernel BUILD_OPTIONS KERNEL ROUNDS GROUPS_X GROUPS_Y GROUP_SIZE CONFIG BUFFER_BYTES

#include "../programs/device.h"

#include <kernscope/dump_opencl.h>

int main(int count, char **word) {
    EXPECT(count == 9);
    const struct device device = open_device();
    cl_command_queue queue = make_queue(device, 0);
    kernscope_cl_dump dump;
    if (kernscope_cl_dump_open(&dump, queue, word[7], atol(word[8])) != CL_SUCCESS) return 1;

    const char *source = "#include <kernels.cl>";
    cl_program program = CREATE(clCreateProgramWithSource, device.context, 1, &source, NULL);
    CHECK(clBuildProgram(program, 1, &device.id, word[1], NULL, NULL));
    cl_kernel kernel = CREATE(clCreateKernel, program, word[2]);
    cl_kernel bystander = CREATE(clCreateKernel, program, "bystander");
    const size_t group[] = {atol(word[6]), 1}, items[] = {atol(word[4]) * group[0], atol(word[5])};
    for (int round = 0; round < atoi(word[3]); ++round) {
        CHECK(kernscope_cl_dump_next_launch(&dump, kernel, 0));
        CHECK(clSetKernelArg(kernel, 1, sizeof round, &round));
        CHECK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, items, group, 0, NULL, NULL));
        launch_one(queue, bystander, NULL, NULL);
        if (round % 2 == 0) continue;
        const kernscope_dump_result result = kernscope_cl_dump_save(&dump);
        printf("saved %lu lost %lu failed_asserts %lu no_clock %u failed %u\n", result.saved, result.lost,
               result.failed_asserts, result.no_clock, result.failed);
    }
    kernscope_cl_dump_close(&dump);
    return 0;
}
