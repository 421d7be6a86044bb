// Has each of 2^20 threads write one message, by turns with printf and with KERNSCOPE_PRINTF.
// printf's text goes to standard output; the times of each turn go to the file given.
// Usage: message_worker TURNS TIMES_FILE

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <kernscope/dump.cuh>

constexpr unsigned BLOCKS = 4096, THREADS = 256;
#define MESSAGE "block %u thread %u value %f\n", blockIdx.x, threadIdx.x, threadIdx.x * 0.5f

__global__ void with_printf() { printf(MESSAGE); }

__global__ void with_dump(kernscope::DumpHandle dump) { KERNSCOPE_PRINTF(dump, MESSAGE); }

static void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
    std::exit(1);
}

// Writes the kernel's nanoseconds, and those until its messages were in their file.
template <typename Launch, typename Deliver>
static void time_turn(FILE *times, const char *name, Launch launch, Deliver deliver) {
    cudaEvent_t start, end;
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&end));
    const auto began = std::chrono::steady_clock::now();
    check(cudaEventRecord(start));
    launch();
    check(cudaEventRecord(end));
    check(cudaDeviceSynchronize());
    deliver();
    const std::chrono::duration<double, std::nano> whole = std::chrono::steady_clock::now() - began;
    float kernel_ms = 0;
    check(cudaEventElapsedTime(&kernel_ms, start, end));
    std::fprintf(times, "%s %.0f %.0f\n", name, kernel_ms * 1e6, whole.count());
}

int main(int count, char **arguments) {
    FILE *times = count == 3 ? std::fopen(arguments[2], "w") : nullptr;
    if (!times) return 2;
    check(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 512 << 20));
    kernscope::Dump dump(nullptr, 128 << 20);
    for (int turn = std::atoi(arguments[1]); turn > 0; --turn) {
        time_turn(
            times, "printf", [] { with_printf<<<BLOCKS, THREADS>>>(); }, [] { std::fflush(stdout); });
        time_turn(
            times, "kernscope", [&] { with_dump<<<BLOCKS, THREADS>>>(dump.next_launch()); },
            [&] { dump.save(); });
    }
    return std::fclose(times);
}
