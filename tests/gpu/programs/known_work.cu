// A fixed amount of every kind of work. check_cuda.py holds the answers.
#include <thread>
#include <vector>

#include "common.cuh"

extern "C" {
__global__ void on_stream() {}
__global__ void on_thread() {}
__global__ void in_graph() {}
__global__ void extended() {}
__global__ void cooperative() {}
__global__ void waited_for() {}
__global__ void in_outer() {}
__global__ void in_inner() {}
__global__ void in_domain() {}

// Keeps many values alive, since the driver reports no fewer than 16 registers.
__global__ void shaped(float *data) {
    __shared__ float fixed[256];
    extern __shared__ float sized_at_launch[];
    const unsigned thread = threadIdx.x + 8 * (threadIdx.y + 4 * threadIdx.z);
    float values[32];
#pragma unroll
    for (int i = 0; i < 32; ++i) values[i] = data[thread + 64 * i];
    fixed[thread] = values[0];
    sized_at_launch[thread] = values[1];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < 32; ++i)
        data[thread + 64 * i] = values[31 - i] * fixed[63 - thread] + sized_at_launch[63 - thread];
}
}

namespace demo {
template <typename T, int N> __global__ void scaled(T *data) { *data *= N; }
}  // namespace demo

constexpr size_t DEVICE_BYTES = 3000000, PINNED_BYTES = 2000000, POOLED_BYTES = 1000000;

static void launch_in_each_way(void *memory) {
    float *device = static_cast<float *>(memory);
    const cudaFuncAttributes attributes = load(shaped);
    say("registers", attributes.numRegs);
    say("static_shared_bytes", attributes.sharedSizeBytes);
    for (int i = 0; i < 5; ++i) shaped<<<dim3(3, 2, 5), dim3(8, 4, 2), 2048>>>(device);
    demo::scaled<float, 3><<<1, 1>>>(device);

    cudaLaunchConfig_t config{};
    config.gridDim = dim3(6);
    config.blockDim = dim3(96);
    for (int i = 0; i < 3; ++i) CHECK(cudaLaunchKernelEx(&config, extended));
    for (int i = 0; i < 2; ++i) CHECK(cudaLaunchCooperativeKernel((void *)cooperative, 4, 64, nullptr));

    for (int i = 0; i < 4; ++i) launch(on_stream, 50, new_stream());
    CHECK(cudaDeviceSynchronize());
}

// Uses the default stream, which is one stream or four according to how the program was compiled.
static void launch_from_threads() {
    pthread_barrier_t all_launched;
    pthread_barrier_init(&all_launched, nullptr, 4);
    std::vector<std::thread> threads;
    for (int i = 0; i < 4; ++i)
        threads.emplace_back([i, &all_launched] {
            const std::string name = "thread " + std::to_string(i);
            say(name, gettid());
            Range range(name.c_str());
            launch(on_thread, 100 + i);
            CHECK(cudaStreamSynchronize(nullptr));
            // A thread that ended early could pass its stream on to a later one.
            pthread_barrier_wait(&all_launched);
        });
    for (std::thread &thread : threads) thread.join();
}

static void copy_and_set(char *device, char *pinned, cudaStream_t stream) {
    std::vector<char> pageable(30000);
    CHECK(cudaMemcpy(device, pageable.data(), 30000, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(pageable.data(), device, 20000, cudaMemcpyDeviceToHost));
    CHECK(cudaMemset(device, 0, 4096));
    CHECK(cudaMemcpyAsync(device, pinned, 1000000, cudaMemcpyHostToDevice, stream));
    CHECK(cudaMemcpyAsync(device + 1048576, device, 500000, cudaMemcpyDeviceToDevice, stream));
    CHECK(cudaMemcpyAsync(pinned, device, 250000, cudaMemcpyDefault, stream));
    CHECK(cudaMemcpy2DAsync(device, 1024, pinned, 512, 256, 10, cudaMemcpyHostToDevice, stream));
    CHECK(cudaMemsetAsync(device, 0, 65536, stream));

    cudaEvent_t copied;
    CHECK(cudaEventCreate(&copied));
    CHECK(cudaEventRecord(copied, stream));
    CHECK(cudaEventSynchronize(copied));
}

static void replay_a_graph(char *device, char *pinned, cudaStream_t stream) {
    cudaGraphExec_t graph = capture_graph(stream, [&] {
        Range range("capturing");
        CHECK(cudaMemcpyAsync(device, pinned, 100000, cudaMemcpyHostToDevice, stream));
        launch(in_graph, 10, stream);
    });
    Range range("replaying");
    for (int i = 0; i < 7; ++i) CHECK(cudaGraphLaunch(graph, stream));
    CHECK(cudaStreamSynchronize(stream));
}

static void launch_in_ranges(cudaStream_t stream) {
    const nvtxRangeId_t started = nvtxRangeStartA("started");
    nvtxMarkA("mark");
    nvtxRangeEnd(started);
    {
        Range outer("outer");
        launch(in_outer, 4, stream);
        for (int i = 0; i < 3; ++i) {
            Range inner("inner");
            launch(in_inner, 2, stream);
        }
    }
    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    nvtxEventAttributes_t attributes{};
    attributes.version = NVTX_VERSION;
    attributes.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
    attributes.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    attributes.message.registered = nvtxDomainRegisterStringA(domain, "registered");
    nvtxDomainRangePushEx(domain, &attributes);
    launch(in_domain, 3, stream);
    nvtxDomainRangePop(domain);
    CHECK(cudaStreamSynchronize(stream));
}

// Each kernel lies within microseconds of its launch and its wait, so an error between the clocks shows.
static void launch_and_wait(cudaStream_t stream) {
    for (int i = 0; i < 100; ++i) {
        launch(waited_for, 1, stream);
        CHECK(cudaStreamSynchronize(stream));
        sleep_ms(5);
    }
}

int main() {
    char *device, *pinned, *pooled;
    cudaStream_t stream = new_stream();
    CHECK(cudaMalloc(&device, DEVICE_BYTES));
    CHECK(cudaMallocHost(&pinned, PINNED_BYTES));
    CHECK(cudaMallocAsync(&pooled, POOLED_BYTES, stream));
    say("pid", getpid());
    say("device_address", (long long)device);
    say("pinned_address", (long long)pinned);
    say("pooled_address", (long long)pooled);
    cudaDeviceProp properties;
    CHECK(cudaGetDeviceProperties(&properties, 0));
    say("device_name", '"' + std::string(properties.name) + '"');

    launch_in_each_way(device);
    launch_from_threads();
    copy_and_set(device, pinned, stream);
    replay_a_graph(device, pinned, stream);
    launch_in_ranges(stream);
    launch_and_wait(stream);

    CHECK(cudaFreeAsync(pooled, stream));
    CHECK(cudaFreeHost(pinned));
    CHECK(cudaFree(device));
    say("done", 1);
}
