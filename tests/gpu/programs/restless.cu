// restless SECONDS SCENE...: plays each scene on a thread of its own, over and over, and checks the results.
// It is what a tracer must not disturb as it switches on and off. It ends early at the end of its input.
#include <poll.h>
#include <sys/wait.h>

#include <atomic>
#include <chrono>
#include <map>
#include <thread>
#include <vector>

#include "common.cuh"

using Count = unsigned long long;
constexpr int GRAPH_NODES = 10;

extern "C" {
__global__ void launched(Count *count) { ++*count; }
__global__ void replayed(Count *count) { ++*count; }
__global__ void recaptured(Count *count) { ++*count; }
__global__ void beside(Count *count) { ++*count; }

// Only the host can end it in time, as with a collective that waits for a proxy thread.
__global__ void awaits_host(volatile int *go, Count *count) {
    for (const uint64_t start = device_ns(); device_ns() - start < 2000000000ull;)
        if (*go) return (void)atomicAdd(count, 1);
}
}

static std::atomic<bool> ending;
static cudaStreamCaptureMode capture_mode;

struct Scene {
    cudaStream_t stream = new_stream(), second_stream = new_stream();
    Count *count = nullptr, expected = 0;
    int *go = nullptr;
    cudaGraphExec_t graph = nullptr;

    Scene() {
        CHECK(cudaMalloc(&count, 2 * sizeof *count));
        CHECK(cudaMemset(count, 0, 2 * sizeof *count));
        CHECK(cudaHostAlloc(&go, sizeof *go, cudaHostAllocMapped));
        graph = capture(replayed, 0);
        CHECK(cudaDeviceSynchronize());
    }

    cudaGraphExec_t capture(void (*kernel)(Count *), unsigned open_ms) {
        Range range("capturing");
        cudaGraph_t captured;
        cudaGraphExec_t executable;
        CHECK(cudaStreamBeginCapture(stream, capture_mode));
        for (int i = 0; i < GRAPH_NODES; ++i) kernel<<<1, 1, 0, stream>>>(count), sleep_ms(i ? 0 : open_ms);
        CHECK(cudaStreamEndCapture(stream, &captured));
        CHECK(cudaGraphInstantiate(&executable, captured, 0));
        CHECK(cudaGraphDestroy(captured));
        return executable;
    }

    void replay(cudaGraphExec_t executable, int times) {
        for (int i = 0; i < times; ++i) CHECK(cudaGraphLaunch(executable, stream));
        expected += times * GRAPH_NODES;
    }

    void launches() {
        for (int i = 0; i < 100; ++i) launched<<<1, 1, 0, stream>>>(count);
        expected += 100;
    }

    void device_waits() {
        launches();
        CHECK(cudaDeviceSynchronize());
    }

    void replays() { replay(graph, 10); }

    void captures() {
        cudaGraphExec_t executable = capture(recaptured, 3);
        replay(executable, 2);
        CHECK(cudaGraphExecDestroy(executable));
    }

    void handshakes() {
        *(volatile int *)go = 0;
        awaits_host<<<1, 1, 0, stream>>>(go, count);
        for (int i = 0; i < 20; ++i) beside<<<1, 1, 0, second_stream>>>(count + 1), sleep_ms(5);
        *(volatile int *)go = 1;
        ++expected;
    }

    void forks() {
        launches();
        int status = -1;
        if (const pid_t child = fork()) waitpid(child, &status, 0);
        else _exit(0);
        if (status != 0) std::fprintf(stderr, "a child ended with status %d\n", status), _exit(98);
        sleep_ms(50);
    }

    void play(void (Scene::*round)()) {
        while (!ending) {
            (this->*round)();
            CHECK(cudaGetLastError());
            CHECK(cudaStreamSynchronize(stream));
            sleep_ms(1);
        }
    }

    bool is_right() {
        Count counted;
        CHECK(cudaMemcpy(&counted, count, sizeof counted, cudaMemcpyDeviceToHost));
        if (counted != expected) std::fprintf(stderr, "counted %llu of %llu\n", counted, expected);
        return counted == expected && expected > 0;
    }
};

int main(int argc, char **argv) {
    const std::map<std::string, void (Scene::*)()> rounds = {
        {"launches", &Scene::launches}, {"device_waits", &Scene::device_waits}, {"replays", &Scene::replays},
        {"captures", &Scene::captures}, {"handshakes", &Scene::handshakes},     {"forks", &Scene::forks}};
    // PyTorch's mode is the global one, which forbids other threads to wait.
    capture_mode = argc == 3 ? cudaStreamCaptureModeGlobal : cudaStreamCaptureModeThreadLocal;
    load(launched), load(replayed), load(recaptured), load(beside), load(awaits_host);
    std::vector<Scene> scenes(argc - 2);
    std::vector<std::thread> threads;
    for (int i = 2; i < argc; ++i) threads.emplace_back(&Scene::play, &scenes[i - 2], rounds.at(argv[i]));
    say("ready", 1);

    pollfd input = {STDIN_FILENO, POLLIN, 0};
    poll(&input, 1, std::atof(argv[1]) * 1000);
    ending = true;
    for (std::thread &thread : threads) thread.join();
    int wrong = 0;
    for (Scene &scene : scenes) wrong += !scene.is_right();
    say("wrong", wrong);
    return wrong > 0;
}
