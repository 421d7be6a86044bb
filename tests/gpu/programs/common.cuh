// What the CUDA test programs share. They tell the test what they know as JSON objects, one to a line.
#pragma once

#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>

#define CHECK(call) check((call), #call, __LINE__)

inline void check(cudaError_t status, const char *call, int line) {
    if (status == cudaSuccess) return;
    std::fprintf(stderr, "line %d: %s: %s\n", line, call, cudaGetErrorString(status));
    std::exit(99);
}

inline void say(const std::string &key, const std::string &json) {
    std::printf("{\"%s\": %s}\n", key.c_str(), json.c_str());
    std::fflush(stdout);
}

inline void say(const std::string &key, long long number) { say(key, std::to_string(number)); }

inline void sleep_ms(unsigned ms) { usleep(ms * 1000); }

inline cudaStream_t new_stream() {
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

// A kernel is loaded on first use, and loading waits for running kernels. This loads it now.
template <typename Kernel> cudaFuncAttributes load(Kernel kernel) {
    cudaFuncAttributes attributes;
    CHECK(cudaFuncGetAttributes(&attributes, kernel));
    return attributes;
}

inline void launch(void (*kernel)(), int times, cudaStream_t stream = nullptr) {
    for (int i = 0; i < times; ++i) kernel<<<1, 32, 0, stream>>>();
    CHECK(cudaGetLastError());
}

template <typename Work> cudaGraphExec_t capture_graph(cudaStream_t stream, Work work) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    work();
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&executable, graph, 0));
    CHECK(cudaGraphDestroy(graph));
    return executable;
}

struct Range {
    explicit Range(const char *message) { nvtxRangePushA(message); }
    ~Range() { nvtxRangePop(); }
};

struct DeviceTimes {
    uint64_t start, end;
};

__device__ inline uint64_t device_ns() {
    uint64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

// Whatever is asked, it ends within 8 s: an endless kernel can leave a GPU needing a reset.
__device__ inline DeviceTimes spin_ms(unsigned ms) {
    const uint64_t start = device_ns(), length = min(ms, 8000u) * 1000000ull;
    uint64_t now = start;
    while (now - start < length) now = device_ns();
    return {start, now};
}
