// long_kernel stream|graph SPIN_MS GAP_MS
//
// One stream runs 1,000 kernels, a spinner, and 10 more. While it spins, a second stream finishes
// 20 kernels, GAP_MS apart, a set and a copy. As a graph, the spinner has 3 nodes before it and the 10 after.
#include "common.cuh"

extern "C" {
__global__ void before() {}
__global__ void earlier_node() {}
__global__ void behind() {}
__global__ void spinner(unsigned ms, DeviceTimes *times) { *times = spin_ms(ms); }
__global__ void beside(DeviceTimes *times) { *times = spin_ms(1); }
}

constexpr int BESIDE = 20;
constexpr size_t COPY_BYTES = 65536;

int main(int argc, char **argv) {
    if (argc != 4) return 2;
    const bool as_graph = std::string(argv[1]) == "graph";
    const unsigned spin = std::atoi(argv[2]), gap = std::atoi(argv[3]);

    // All that could wait for the spinner is done before its launch.
    load(before), load(earlier_node), load(behind), load(spinner), load(beside);
    cudaStream_t first = new_stream(), second = new_stream();
    char *device, *pinned;
    DeviceTimes *times;
    cudaEvent_t before_done;
    CHECK(cudaMalloc(&device, COPY_BYTES));
    CHECK(cudaMallocHost(&pinned, COPY_BYTES));
    CHECK(cudaMallocHost(&times, (1 + BESIDE) * sizeof *times));
    CHECK(cudaEventCreateWithFlags(&before_done, cudaEventDisableTiming));
    const auto spin_then_more = [&] {
        if (as_graph) launch(earlier_node, 3, first);
        spinner<<<1, 1, 0, first>>>(spin, times);
        launch(behind, 10, first);
    };
    cudaGraphExec_t graph = as_graph ? capture_graph(first, spin_then_more) : nullptr;

    launch(before, 1000, first);
    CHECK(cudaEventRecord(before_done, first));
    if (as_graph) {
        CHECK(cudaGraphLaunch(graph, first));
    } else {
        spin_then_more();
    }
    CHECK(cudaEventSynchronize(before_done));

    for (int i = 1; i <= BESIDE; ++i) {
        sleep_ms(gap);
        beside<<<1, 1, 0, second>>>(times + i);
        CHECK(cudaStreamSynchronize(second));
    }
    CHECK(cudaMemsetAsync(device, 1, COPY_BYTES, second));
    CHECK(cudaMemcpyAsync(device, pinned, COPY_BYTES, cudaMemcpyHostToDevice, second));
    CHECK(cudaStreamSynchronize(second));
    say("pid", getpid());
    say("still_spinning", cudaStreamQuery(first) == cudaErrorNotReady);

    CHECK(cudaStreamSynchronize(first));
    std::string list;
    for (int i = 0; i <= BESIDE; ++i) {
        list += i ? ", [" : "[";
        list += std::to_string(times[i].start) + ", " + std::to_string(times[i].end) + "]";
    }
    say("device_times", "[" + list + "]");
}
