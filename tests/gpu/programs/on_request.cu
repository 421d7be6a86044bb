// Does what each line of its input asks, waits for the GPU, and answers.
// So the test decides exactly what falls in a window.
#include <cuda_profiler_api.h>

#include <iostream>

#include "common.cuh"

extern "C" {
__global__ void unwanted() {}
__global__ void first_window() {}
__global__ void second_window() {}
__global__ void in_graph() {}
}

int main() {
    cudaStream_t stream = new_stream();
    cudaGraphExec_t graph = nullptr;
    load(unwanted), load(first_window), load(second_window), load(in_graph);
    say("ready", 1);

    std::string request;
    for (int number = 1; std::getline(std::cin, request); ++number) {
        if (request == "unwanted") {
            Range range("unwanted range");
            launch(unwanted, 100, stream);
        } else if (request == "first_window") {
            launch(first_window, 100, stream);
        } else if (request == "second_window") {
            launch(second_window, 200, stream);
        } else if (request == "capture") {
            graph = capture_graph(stream, [&] {
                Range range("capturing");
                launch(in_graph, 10, stream);
            });
        } else if (request == "replay") {
            Range range("replaying");
            CHECK(cudaGraphLaunch(graph, stream));
        } else if (request == "profiler_start") {
            CHECK(cudaProfilerStart());
        } else if (request == "profiler_stop") {
            CHECK(cudaProfilerStop());
        } else {
            std::fprintf(stderr, "unknown request: %s\n", request.c_str());
            return 2;
        }
        CHECK(cudaStreamSynchronize(stream));
        say("answer " + std::to_string(number), 1);
    }
}
