// printf, tensor dumps, asserts and timestamps from inside CUDA and HIP kernels. It needs C++17 and
// -lkernscope-dump. The manual is docs/device-dumps.md.
//
//     __global__ void scale(kernscope::DumpHandle dump, float *x) {
//         KERNSCOPE_PRINTF(dump, "x is %f\n", x[threadIdx.x]);
//     }
//
//     kernscope::Dump dump("dump.json");
//     scale<<<1, 32>>>(dump.next_launch(), x);
//     dump.save();

#ifndef KERNSCOPE_DUMP_CUH
#define KERNSCOPE_DUMP_CUH

#if defined(__HIPCC__) || defined(__HIP_PLATFORM_AMD__)
#include <hip/hip_runtime.h>
#define KSD_RUNTIME(name) hip##name
#else
#include <cuda_runtime.h>
#define KSD_RUNTIME(name) cuda##name
#endif

#include <stdexcept>
#include <string>

#include "detail/dump_library.h"

namespace kernscope {

// What a kernel takes, by value, and hands to the four calls. An empty one, `{}`, records nothing.
struct DumpHandle {
#if KERNSCOPE_DUMP
    unsigned *buffer_, *image_;
    unsigned launch_;
#endif
};

#if KERNSCOPE_DUMP

// A buffer on the current device, and the file that it is saved to.
class Dump {
  public:
    // Throws std::runtime_error with the cause and the cure. With no configuration file, the
    // environment or `kernscope record --dump` decides. 0 bytes means the default.
    explicit Dump(const char *config_file = nullptr, size_t buffer_bytes = 0) {
        char error[2048];
        session_ = ksd_open(KSD_VERSION, config_file, buffer_bytes, error, sizeof error);
        if (!session_) throw std::runtime_error(error);
        image_ = ksd_image(session_);
        if (const Status status = allocate(); status != success) {
            release();
            throw std::runtime_error(std::string("cannot set up the dump buffer: ") +
                                     KSD_RUNTIME(GetErrorString)(status) +
                                     "; check the device, or ask for a smaller buffer");
        }
    }

    Dump(const Dump &) = delete;
    Dump &operator=(const Dump &) = delete;

    ~Dump() {
        if (unsaved_) save();
        release();
    }

    // The argument for the kernel that this thread launches next.
    DumpHandle next_launch() {
        __atomic_store_n(&unsaved_, true, __ATOMIC_RELAXED);
        return {buffer_, mapped_image_, ksd_next_launch(session_)};
    }

    // Waits for the device, appends the buffer to the file and empties it. No other thread may launch
    // with this dump meanwhile.
    kernscope_dump_result save() {
        int current = device_;
        (void)KSD_RUNTIME(GetDevice)(&current);
        (void)KSD_RUNTIME(SetDevice)(device_);
        Status status = KSD_RUNTIME(DeviceSynchronize)();
        if (status == success) status = fetch_and_clear();
        (void)KSD_RUNTIME(SetDevice)(current);
        // After a failed assert the kernel itself has filled the image.
        const bool rescued = image_[KSD_RESCUE] == KSD_RESCUE_DONE;
        unsaved_ = false;
        return ksd_save(session_,
                        status == success || rescued ? nullptr : KSD_RUNTIME(GetErrorString)(status));
    }

  private:
    using Status = KSD_RUNTIME(Error_t);
    static constexpr Status success = KSD_RUNTIME(Success);

    Status allocate() {
        const size_t bytes = ksd_all_bytes(image_);
        Status status = KSD_RUNTIME(GetDevice)(&device_);
        if (status == success)
            status = KSD_RUNTIME(HostRegister)(image_, bytes, KSD_RUNTIME(HostRegisterMapped));
        registered_ = status == success;
        if (status == success) status = KSD_RUNTIME(HostGetDevicePointer)((void **)&mapped_image_, image_, 0);
        if (status == success) status = KSD_RUNTIME(Malloc)((void **)&buffer_, bytes);
        if (status == success) {
            status = KSD_RUNTIME(Memcpy)(buffer_, image_, 4 * KSD_CURSOR, KSD_RUNTIME(MemcpyHostToDevice));
        }
        return status == success ? clear(bytes) : status;
    }

    Status fetch_and_clear() {
        Status status = fetch(4 * KSD_SPARE);
        if (status == success) status = fetch(ksd_used_bytes(image_));
        return status == success ? clear(ksd_used_bytes(image_)) : status;
    }

    Status fetch(size_t bytes) {
        return KSD_RUNTIME(Memcpy)(image_, buffer_, bytes, KSD_RUNTIME(MemcpyDeviceToHost));
    }

    Status clear(size_t bytes) {
        const Status status = KSD_RUNTIME(Memset)(buffer_ + KSD_CURSOR, 0, bytes - 4 * KSD_CURSOR);
        // The next kernel may be on a stream that does not wait for this one.
        return status == success ? KSD_RUNTIME(DeviceSynchronize)() : status;
    }

    void release() {
        if (buffer_) (void)KSD_RUNTIME(Free)(buffer_);
        if (registered_) (void)KSD_RUNTIME(HostUnregister)(image_);
        ksd_close(session_);
    }

    ksd_session *session_ = nullptr;
    unsigned *buffer_ = nullptr, *image_ = nullptr, *mapped_image_ = nullptr;
    int device_ = 0;
    bool registered_ = false, unsaved_ = false;
};

#else

class Dump {
  public:
    explicit Dump(const char * = nullptr, size_t = 0) {}
    DumpHandle next_launch() { return {}; }
    kernscope_dump_result save() { return {}; }
};

#endif

} // namespace kernscope

// Each thread that reaches a call writes one record. The arguments of a kind that is off are not evaluated.
//
//     KERNSCOPE_PRINTF(dump, "format", values...)
//     KERNSCOPE_DUMP_TENSOR(dump, label, pointer, extents...)    contiguous, 1 to 8 extents
//     KERNSCOPE_ASSERT(dump, condition)                          traps, whatever kinds are on
//     KERNSCOPE_ASSERT(dump, condition, "format", values...)
//     KERNSCOPE_TIMESTAMP(dump, id)

#if KERNSCOPE_DUMP && (defined(__CUDACC__) || defined(__HIPCC__))

#include "detail/dump_device.cuh"

#define KSD_IF(condition, call)                                                                              \
    do {                                                                                                     \
        if (condition) call;                                                                                 \
    } while (0)

#define KERNSCOPE_PRINTF(dump, ...)                                                                          \
    KSD_IF(ksd_wants((dump).buffer_, KSD_PRINTF),                                                            \
           ::kernscope::detail::message(dump, KSD_PRINTF, "" __VA_ARGS__))
#define KERNSCOPE_DUMP_TENSOR(dump, label, pointer, ...)                                                     \
    KSD_IF(ksd_wants((dump).buffer_, KSD_TENSOR),                                                            \
           ::kernscope::detail::tensor(dump, label, pointer, __VA_ARGS__))
#define KERNSCOPE_ASSERT(dump, condition, ...)                                                               \
    KSD_IF(!(condition), ::kernscope::detail::fail(dump, KSD_WHERE(#condition), "%s" __VA_ARGS__))
#define KERNSCOPE_TIMESTAMP(dump, id)                                                                        \
    KSD_IF(ksd_wants((dump).buffer_, KSD_TIMESTAMP),                                                         \
           ksd_timestamp((dump).buffer_, (dump).launch_, id, ::kernscope::detail::read_clock()))

#elif !KERNSCOPE_DUMP

#define KERNSCOPE_PRINTF(dump, ...) ((void)(dump))
#define KERNSCOPE_DUMP_TENSOR(dump, ...) ((void)(dump))
#define KERNSCOPE_ASSERT(dump, ...) ((void)(dump))
#define KERNSCOPE_TIMESTAMP(dump, id) ((void)(dump))

#endif

#endif
