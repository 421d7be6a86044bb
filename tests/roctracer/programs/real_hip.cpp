// A client of the real HIP, which makes two copies and flushes from a host callback. Prints each copy's device id.

#include <hip/hip_runtime_api.h>
#include <roctracer/roctracer.h>

#include <vector>

#include "expect.h"

static void print_copies(const char *begin, const char *end, void *) {
    for (auto record = (const roctracer_record_t *)begin; (const char *)record < end; record++) {
        if (record->domain == ACTIVITY_DOMAIN_HIP_OPS && record->op == 1) printf("%d\n", record->device_id);
    }
}

static void flush(hipStream_t, hipError_t, void *) { EXPECT(roctracer_flush_activity() == 0); }

int main() {
    roctracer_properties_t properties{};
    properties.buffer_callback_fun = print_copies;
    EXPECT(roctracer_open_pool(&properties) == 0);
    EXPECT(roctracer_enable_domain_activity(ACTIVITY_DOMAIN_HIP_API) == 0);
    EXPECT(roctracer_enable_domain_activity(ACTIVITY_DOMAIN_HIP_OPS) == 0);

    std::vector<char> data(1 << 20);
    void *memory;
    hipStream_t stream;
    EXPECT(hipMalloc(&memory, data.size()) == hipSuccess && hipStreamCreate(&stream) == hipSuccess);
    for (int i = 0; i < 2; i++)
        EXPECT(hipMemcpy(memory, data.data(), data.size(), hipMemcpyHostToDevice) == hipSuccess);
    EXPECT(hipStreamAddCallback(stream, flush, nullptr, 0) == hipSuccess);
    EXPECT(hipStreamSynchronize(stream) == hipSuccess);
    EXPECT(hipDeviceSynchronize() == hipSuccess);
    EXPECT(roctracer_close_pool() == 0);
}
