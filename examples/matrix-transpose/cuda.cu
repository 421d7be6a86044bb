#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>

#include "example.h"

static float *device_input, *device_output;

static void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
    std::exit(2);
}

__global__ void transpose_tiles(const float *input, float *output) {
    const unsigned column = blockIdx.x * TILE + threadIdx.x, row = blockIdx.y * TILE + threadIdx.y;
    output[column * WIDTH + row] = input[row * WIDTH + column];
}

void open_device() {
    check(cudaMalloc(&device_input, MATRIX_BYTES));
    check(cudaMalloc(&device_output, MATRIX_BYTES));
}

void transpose(const float *input, float *output) {
    check(cudaMemcpy(device_input, input, MATRIX_BYTES, cudaMemcpyHostToDevice));
    transpose_tiles<<<dim3(WIDTH / TILE, WIDTH / TILE), dim3(TILE, TILE)>>>(device_input, device_output);
    check(cudaStreamSynchronize(nullptr));
    check(cudaMemcpy(output, device_output, MATRIX_BYTES, cudaMemcpyDeviceToHost));
}

void close_device() {
    check(cudaFree(device_input));
    check(cudaFree(device_output));
}
