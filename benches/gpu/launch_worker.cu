// Launches empty kernels on request. It says its pid, then answers each line "storm|threads|graph KERNELS"
// with the nanoseconds taken to launch and finish them. At "quit" it says how many it launched in all.
#include <cuda_runtime.h>
#include <pthread.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <string>
#include <thread>

#define CHECK(call) check((call), #call)

static void check(cudaError_t status, const char *call) {
    if (status == cudaSuccess) return;
    std::fprintf(stderr, "%s: %s\n", call, cudaGetErrorString(status));
    std::_Exit(99);
}

constexpr int THREADS = 4, GRAPH_NODES = 200;

__global__ void empty() {}

static cudaStream_t new_stream() {
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

static void launch(cudaStream_t stream, long kernels) {
    for (long i = 0; i < kernels; ++i) empty<<<1, 1, 0, stream>>>();
    CHECK(cudaGetLastError());
}

static cudaGraphExec_t build_graph(cudaStream_t stream) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    launch(stream, GRAPH_NODES);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&executable, graph, 0));
    return executable;
}

// The threads last from turn to turn, as a real program's do, so no turn pays for their first calls.
class Crew {
public:
    Crew() {
        pthread_barrier_init(&barrier, nullptr, THREADS + 1);
        for (std::thread &thread : threads) thread = std::thread([this] { work(new_stream()); });
    }

    ~Crew() {
        kernels_each = -1;
        pthread_barrier_wait(&barrier);
        for (std::thread &thread : threads) thread.join();
    }

    long run(long kernels) {
        kernels_each = kernels / THREADS;
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
        return kernels_each * THREADS;
    }

private:
    void work(cudaStream_t stream) {
        while (pthread_barrier_wait(&barrier), kernels_each >= 0) {
            launch(stream, kernels_each);
            CHECK(cudaStreamSynchronize(stream));
            pthread_barrier_wait(&barrier);
        }
    }

    pthread_barrier_t barrier;
    std::thread threads[THREADS];
    long kernels_each = 0;
};

int main() {
    cudaStream_t stream = new_stream();
    cudaGraphExec_t graph = build_graph(stream);
    Crew crew;
    std::cout << getpid() << std::endl;

    std::string workload;
    long kernels, launched = 0;
    while (std::cin >> workload && workload != "quit" && std::cin >> kernels) {
        const auto began = std::chrono::steady_clock::now();
        if (workload == "storm") {
            launch(stream, kernels);
            launched += kernels;
        } else if (workload == "threads") {
            launched += crew.run(kernels);
        } else if (workload == "graph") {
            for (long i = 0; i < kernels / GRAPH_NODES; ++i) CHECK(cudaGraphLaunch(graph, stream));
            launched += kernels / GRAPH_NODES * GRAPH_NODES;
        } else {
            std::fprintf(stderr, "unknown workload: %s\n", workload.c_str());
            return 2;
        }
        CHECK(cudaStreamSynchronize(stream));
        std::cout << std::chrono::nanoseconds(std::chrono::steady_clock::now() - began).count() << std::endl;
    }
    std::cout << launched << std::endl;
}
