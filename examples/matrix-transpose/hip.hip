#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>

#include "example.h"

static float *device_input, *device_output;

static void check(hipError_t status) {
    if (status == hipSuccess) return;
    std::fprintf(stderr, "HIP: %s\n", hipGetErrorString(status));
    std::exit(2);
}

__global__ void transpose_tiles(const float *input, float *output) {
    const unsigned column = blockIdx.x * TILE + threadIdx.x, row = blockIdx.y * TILE + threadIdx.y;
    output[column * WIDTH + row] = input[row * WIDTH + column];
}

void open_device() {
    check(hipMalloc(&device_input, MATRIX_BYTES));
    check(hipMalloc(&device_output, MATRIX_BYTES));
}

void transpose(const float *input, float *output) {
    check(hipMemcpy(device_input, input, MATRIX_BYTES, hipMemcpyHostToDevice));
    transpose_tiles<<<dim3(WIDTH / TILE, WIDTH / TILE), dim3(TILE, TILE)>>>(device_input, device_output);
    check(hipStreamSynchronize(nullptr));
    check(hipMemcpy(output, device_output, MATRIX_BYTES, hipMemcpyDeviceToHost));
}

void close_device() {
    check(hipFree(device_input));
    check(hipFree(device_output));
}
