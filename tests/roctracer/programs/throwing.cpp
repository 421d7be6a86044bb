// A C++ client whose allocator and callback throw.

#include <roctracer/roctracer.h>
#include <roctracer/roctx.h>

#include <exception>
#include <new>

#include "expect.h"

int main() {
    roctracer_properties_t properties{};
    properties.buffer_size = 4096;
    properties.alloc_fun = [](char **, size_t, void *) { throw std::bad_alloc(); };
    EXPECT(roctracer_open_pool(&properties) == ROCTRACER_STATUS_ERROR_MEMORY_ALLOCATION);
    EXPECT(roctracer_default_pool() == nullptr && std::uncaught_exceptions() == 0);

    auto throws = [](uint32_t, uint32_t, const void *, void *) { throw 7; };
    EXPECT(roctracer_enable_domain_callback(ACTIVITY_DOMAIN_ROCTX, throws, nullptr) == 0);
    try {
        roctxMark("the exception reaches the caller");
    } catch (int seven) {
        return seven - 7;
    }
    return 1;
}
