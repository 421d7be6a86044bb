// twins CLIENT early|late: work for the ROCTracer client in the library CLIENT, which is loaded
// before or after CUDA starts.
#include <cuda.h>
#include <dlfcn.h>

#include <cstring>

#include "common.cuh"

template <typename Function>
static Function *find(const char *library, const char *name) {
    void *handle = dlopen(library, RTLD_NOW), *function = handle ? dlsym(handle, name) : nullptr;
    if (function) return reinterpret_cast<Function *>(function);
    std::fprintf(stderr, "%s\n", dlerror());
    std::exit(99);
}

extern "C" __global__ void wait_for(unsigned long long ns) {
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < ns);
}

extern "C" __global__ void nothing() {}

static void launch_with_configurations(cudaStream_t stream) {
    cudaLaunchConfig_t config = {};
    config.gridDim = dim3(2, 3, 4), config.blockDim = dim3(5, 6, 7), config.stream = stream;
    CHECK(cudaLaunchKernelEx(&config, nothing));

    cudaFunction_t function;
    CHECK(cudaGetFuncBySymbol(&function, reinterpret_cast<const void *>(nothing)));
    const CUlaunchConfig direct = {7, 6, 5, 4, 3, 2, 0, stream, nullptr, 0};
    const auto launch = find<decltype(cuLaunchKernelEx)>("libcuda.so.1", "cuLaunchKernelEx");
    CHECK(static_cast<cudaError_t>(launch(&direct, function, nullptr, nullptr)));
}

static void launch_graph(cudaStream_t stream) {
    const cudaGraphExec_t executable = capture_graph(stream, [&] {
        for (int node = 0; node < 3; ++node) nothing<<<1, 1, 0, stream>>>();
    });
    for (int replay = 0; replay < 2; ++replay) CHECK(cudaGraphLaunch(executable, stream));
}

int main(int count, char **arguments) {
    if (count != 3) return 2;
    const auto client = [&](const char *name) { find<void()>(arguments[1], name)(); };
    if (!std::strcmp(arguments[2], "late")) {
        nothing<<<1, 1>>>();
        CHECK(cudaDeviceSynchronize());
    }
    client("start_tracing");

    const cudaStream_t stream = new_stream(), other = new_stream();
    void *memory;
    CHECK(cudaMalloc(&memory, 4096));
    CHECK(cudaMemsetAsync(memory, 9, 4096, stream));
    nvtxRangePushA("storm");
    for (int launch = 0; launch < 5000; ++launch) nothing<<<1, 1, 0, stream>>>();
    nvtxRangePop();
    launch_with_configurations(stream);
    launch_graph(stream);
    wait_for<<<1, 1, 0, stream>>>(2'000'000);
    CHECK(cudaStreamSynchronize(stream));
    client("flush_records");

    wait_for<<<1, 1, 0, stream>>>(1'000'000'000);
    nothing<<<1, 1, 0, other>>>();
    CHECK(cudaStreamSynchronize(other));
    client("flush_records");
    CHECK(cudaDeviceSynchronize());
    client("stop_tracing");
}
