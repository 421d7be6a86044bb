// Kernels with known dumps, for check_dump.py; tests/device_dump also compiles them for HIP.
// Usage: scenes SCENE [BUFFER_BYTES]

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <kernscope/dump.cuh>
#include <string>

#ifdef __HIPCC__
#include <hip/hip_fp16.h>
#define RUNTIME(name) hip##name
#else
#include <cuda_fp16.h>
#define RUNTIME(name) cuda##name
#endif

using kernscope::DumpHandle;

__device__ int cube[2][3][4];

__global__ void values(DumpHandle dump, int round) {
    __shared__ __half halves[3];
    if (threadIdx.x != 1 || threadIdx.y != 2) return;
    KERNSCOPE_PRINTF(dump, "round %d: %d %u %lld %.2f %.10f %s|%s %c %u\n", round, -7, 4000000000u,
                     -(1ll << 40), 1.5f, 0.1, "text", "", 'x', threadIdx.y);
    if (blockIdx.x != 1 || blockIdx.y != 1) return;
    for (int i = 0; i < 24; ++i) cube[i / 12][i / 4 % 3][i % 4] = i - 5;
    for (int i = 0; i < 3; ++i) halves[i] = __float2half(i + 0.5f);
    unsigned char bytes[6] = {9, 1, 2, 3, 4, 5};
    KERNSCOPE_DUMP_TENSOR(dump, 1, &cube[0][0][0], 2, 3, 4);
    KERNSCOPE_DUMP_TENSOR(dump, 2, halves, 3);
    KERNSCOPE_DUMP_TENSOR(dump, 3, bytes + 1, 5);
    KERNSCOPE_ASSERT(dump, round < 3);
}

__global__ void bystander() {}

__global__ void count(DumpHandle dump) {
    KERNSCOPE_PRINTF(dump, "%u\n", blockIdx.x * blockDim.x + threadIdx.x);
}

__global__ void fail(DumpHandle dump, unsigned first_to_fail) {
    const unsigned id = blockIdx.x * blockDim.x + threadIdx.x;
    KERNSCOPE_PRINTF(dump, "before %u\n", id);
    __syncthreads();
    KERNSCOPE_ASSERT(dump, id % 100000000 < first_to_fail, "id is %u", id);
}

__global__ void pause_2_ms(DumpHandle dump) {
    KERNSCOPE_TIMESTAMP(dump, 1000);
#ifdef __CUDA_ARCH__
    for (unsigned long long start = 0, now = 0; now - start < 2000000;) {
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
        if (!start) start = now;
    }
#endif
    KERNSCOPE_TIMESTAMP(dump, 1001);
}

__global__ void write_to(int *address) { *address = 1; }

static void replay_twice(kernscope::Dump &dump) {
    RUNTIME(Stream_t) stream;
    RUNTIME(Graph_t) graph;
    RUNTIME(GraphExec_t) executable;
    (void)RUNTIME(StreamCreate)(&stream);
    (void)RUNTIME(StreamBeginCapture)(stream, RUNTIME(StreamCaptureModeGlobal));
    count<<<1, 1, 0, stream>>>(dump.next_launch());
    (void)RUNTIME(StreamEndCapture)(stream, &graph);
    (void)RUNTIME(GraphInstantiate)(&executable, graph, nullptr, nullptr, 0);
    for (int replay = 0; replay < 2; ++replay) {
        (void)RUNTIME(GraphLaunch)(executable, stream);
        dump.save();
    }
}

int main(int words, char **word) {
    const std::string scene = words > 1 ? word[1] : "";
    kernscope::Dump dump(nullptr, words > 2 ? std::atol(word[2]) : 0);
    if (scene == "values") {
        for (int round = 0; round < 3; ++round) {
            values<<<dim3(2, 2), dim3(2, 3)>>>(dump.next_launch(), round);
            bystander<<<1, 1>>>();
            if (round == 1) dump.save();
        }
    } else if (scene == "count") {
        count<<<256, 256>>>(dump.next_launch());
    } else if (scene == "graph") {
        replay_twice(dump);
    } else if (scene == "late-assert") {
        count<<<8192, 256>>>(dump.next_launch());
        const auto began = std::chrono::steady_clock::now();
        fail<<<1, 64>>>(dump.next_launch(), 63);
        (void)RUNTIME(DeviceSynchronize)();
        const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;
        std::printf("{\"seconds_to_trap\": %f}\n", taken.count());
    } else if (scene == "clock") {
        pause_2_ms<<<2, 1>>>(dump.next_launch());
    } else if (scene == "fault") {
        count<<<1, 32>>>(dump.next_launch());
        write_to<<<1, 1>>>(nullptr);
    } else if (scene == "all-fail") {
        fail<<<4096, 256>>>(dump.next_launch(), 0);
    } else {
        count<<<256, 256>>>(dump.next_launch());
        fail<<<1, 64>>>(dump.next_launch(), 63);
        if (scene == "exit" && RUNTIME(DeviceSynchronize)() != RUNTIME(Success)) std::exit(3);
    }
    const kernscope_dump_result result = dump.save();
    std::printf(
        "{\"saved\": %lu, \"lost\": %lu, \"failed_asserts\": %lu, \"failed\": %u, \"device_failed\": %d}\n",
        result.saved, result.lost, result.failed_asserts, result.failed,
        RUNTIME(DeviceSynchronize)() != RUNTIME(Success));
}
