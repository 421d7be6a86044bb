// The floor: the least that any CUPTI tracer costs. Injected through CUDA_INJECTION64_PATH, it enables
// concurrent-kernel activity and only counts the records. At exit it writes the count to $FLOOR_COUNT_FILE.
// With $FLOOR_STOPS set, it disables the activity for good shortly after the first kernel.
#include <cupti.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <vector>

namespace {

// Recycled buffers of this size are the cheapest: fresh ones cost page faults, small ones more callbacks.
constexpr size_t BUFFER_BYTES = 4 << 20;

std::mutex spare_lock;
// Never destroyed, since CUPTI may return a buffer during exit.
std::vector<uint8_t *> &spare = *new std::vector<uint8_t *>;
std::atomic<unsigned long long> kernels;
std::atomic<bool> has_lent;

void check(CUptiResult result, const char *what) {
    if (result == CUPTI_SUCCESS) return;
    std::fprintf(stderr, "floor: %s failed with CUPTI error %d\n", what, result);
    std::_Exit(99);
}

void CUPTIAPI lend(uint8_t **buffer, size_t *size, size_t *most_records) {
    std::lock_guard<std::mutex> hold(spare_lock);
    if (spare.empty()) spare.push_back(static_cast<uint8_t *>(std::malloc(BUFFER_BYTES)));
    *buffer = spare.back();
    spare.pop_back();
    *size = BUFFER_BYTES;
    *most_records = 0;
    has_lent = true;
}

void CUPTIAPI take_back(CUcontext, uint32_t, uint8_t *buffer, size_t, size_t used) {
    unsigned long long found = 0;
    CUpti_Activity *record = nullptr;
    while (cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS)
        found += record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    kernels += found;
    std::lock_guard<std::mutex> hold(spare_lock);
    spare.push_back(buffer);
}

void stop_soon() {
    while (!has_lent) usleep(1000);
    usleep(200000);
    check(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL), "disabling kernel activity");
}

void write_count() {
    check(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED), "flushing");
    const char *path = std::getenv("FLOOR_COUNT_FILE");
    if (FILE *file = path ? std::fopen(path, "w") : nullptr) {
        std::fprintf(file, "%llu\n", kernels.load());
        std::fclose(file);
    }
}

}  // namespace

extern "C" int InitializeInjection() {
    check(cuptiActivityRegisterCallbacks(lend, take_back), "registering buffers");
    check(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL), "enabling kernel activity");
    std::atexit(write_count);
    if (std::getenv("FLOOR_STOPS")) std::thread(stop_soon).detach();
    return 1;
}
