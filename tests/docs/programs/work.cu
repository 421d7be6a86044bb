#include <roctracer/roctx.h>

#include <cstdio>
#include <cstdlib>

#include "work.h"

enum { BLOCKS = 1024, THREADS = 256 };

static __device__ void mix_in(float *values, int rounds) {
    float x = values[blockIdx.x * THREADS + threadIdx.x];
#pragma unroll 1
    for (int round = 0; round < rounds; round++) x = x * 0.5f + 1;
    values[blockIdx.x * THREADS + threadIdx.x] = x;
}

__global__ void gemm(float *values) { mix_in(values, 2000); }
__global__ void attention(float *values) { mix_in(values, 20000); }
__global__ void reduce(float *values) { mix_in(values, 20); }

static void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
    std::exit(2);
}

void work() {
    static float *values;
    if (!values) check(cudaMalloc(&values, BLOCKS * THREADS * sizeof(float)));
    roctxRangePush("forward");
    gemm<<<BLOCKS, THREADS>>>(values);
    attention<<<BLOCKS, THREADS>>>(values);
    reduce<<<BLOCKS, THREADS>>>(values);
    roctxRangePop();
    check(cudaGetLastError());
    float first;
    check(cudaMemcpy(&first, values, sizeof first, cudaMemcpyDeviceToHost));
}
