// The device side of dump.cuh.

#ifndef KERNSCOPE_DETAIL_DUMP_DEVICE_CUH
#define KERNSCOPE_DETAIL_DUMP_DEVICE_CUH

#include <type_traits>

#define KSD_FUNCTION __device__ __forceinline__
#define KSD_GLOBAL
#define KSD_TEXT const
#define KSD_ATOMIC_ADD atomicAdd
#define KSD_ATOMIC_CAS atomicCAS
#define KSD_FENCE __threadfence
#define KSD_BLOCK(axis, number) blockIdx.axis
#define KSD_GRID(axis, number) gridDim.axis
#define KSD_THREAD(axis, number) threadIdx.axis
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define KSD_UNROLL _Pragma("unroll")
#else
#define KSD_UNROLL
#endif
typedef unsigned ksd_u32;
typedef unsigned long long ksd_u64;

#include <kernscope/detail/dump_records.h>

KSD_DEFINE_TENSOR(ksd_tensor, KSD_GLOBAL)

// Declared here so that their headers, which are slow to compile, stay the program's choice.
struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;
struct hip_bfloat16;
struct __hip_bfloat16;
namespace c10 {
struct Half;
struct BFloat16;
struct Float8_e4m3fn;
struct Float8_e5m2;
} // namespace c10

namespace kernscope::detail {

template <typename T, typename... Others> constexpr bool is_any = (std::is_same_v<T, Others> || ...);

template <typename T> KSD_FUNCTION constexpr ksd_u32 type_code() {
    if constexpr (is_any<T, float>) return KSD_FLOAT32;
    else if constexpr (is_any<T, double>) return KSD_FLOAT64;
    else if constexpr (is_any<T, bool>) return KSD_BOOL;
    else if constexpr (is_any<T, __half, c10::Half>) return KSD_FLOAT16;
    else if constexpr (is_any<T, __nv_bfloat16, hip_bfloat16, __hip_bfloat16, c10::BFloat16>)
        return KSD_BFLOAT16;
    else if constexpr (is_any<T, __nv_fp8_e4m3, c10::Float8_e4m3fn>) return KSD_FLOAT8_E4M3FN;
    else if constexpr (is_any<T, __nv_fp8_e5m2, c10::Float8_e5m2>) return KSD_FLOAT8_E5M2;
    else {
        static_assert(std::is_integral_v<T> && sizeof(T) <= 8,
                      "KERNSCOPE_DUMP_TENSOR takes a pointer to numbers; cast it to the element's type");
        constexpr bool sign = std::is_signed_v<T>;
        return sizeof(T) == 1   ? (sign ? KSD_INT8 : KSD_UINT8)
               : sizeof(T) == 2 ? (sign ? KSD_INT16 : KSD_UINT16)
               : sizeof(T) == 4 ? (sign ? KSD_INT32 : KSD_UINT32)
                                : (sign ? KSD_INT64 : KSD_UINT64);
    }
}

template <typename T> KSD_FUNCTION ksd_argument argument(T value) {
    if constexpr (is_any<T, char *, const char *>) return ksd_string(value);
    else if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) return ksd_number((ksd_u64)value);
    else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>)
        return ksd_number(static_cast<ksd_u64>(value));
    else if constexpr (is_any<T, double>) return ksd_number(__double_as_longlong(value));
    // threadIdx.x and its kin are objects in HIP.
    else if constexpr (std::is_empty_v<T>) return ksd_number(static_cast<ksd_u32>(value));
    else return ksd_number(__float_as_uint(static_cast<float>(value)));
}

template <ksd_u32 Length, typename... Values>
KSD_FUNCTION void message(DumpHandle dump, ksd_u32 kind, const char (&format)[Length], Values... values) {
    const ksd_argument arguments[] = {argument(values)..., ksd_number(0)};
    ksd_message(dump.buffer_, dump.launch_, kind, format, Length, arguments, sizeof...(Values));
}

KSD_FUNCTION ksd_u32 position_of(const void *data) {
#if defined(__HIP_DEVICE_COMPILE__) && defined(__AMDGCN__)
    const auto flat = (const __attribute__((address_space(0))) void *)data;
    if (__builtin_amdgcn_is_shared(flat)) return KSD_SHARED_MEMORY;
    if (__builtin_amdgcn_is_private(flat)) return KSD_PRIVATE_MEMORY;
#elif defined(__CUDA_ARCH__)
    if (__isShared(data)) return KSD_SHARED_MEMORY;
    if (__isLocal(data)) return KSD_PRIVATE_MEMORY;
#endif
    (void)data;
    return KSD_GLOBAL_MEMORY;
}

template <typename T, typename... Extents>
KSD_FUNCTION void tensor(DumpHandle dump, ksd_u32 label, const volatile T *data, Extents... extents) {
    static_assert(sizeof...(Extents) >= 1 && sizeof...(Extents) <= 8, "a tensor has 1 to 8 extents");
    const ksd_u64 shape[] = {static_cast<ksd_u64>(extents)...};
    const void *start = const_cast<const T *>(data);
    ksd_tensor(dump.buffer_, dump.launch_, label, start, position_of(start), type_code<T>(), sizeof(T), shape,
               sizeof...(Extents));
}

KSD_FUNCTION ksd_u64 read_clock() {
#ifdef __CUDA_ARCH__
    // Nanoseconds, and unlike clock64() the same on every multiprocessor.
    ksd_u64 now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
#else
    return clock64();
#endif
}

// Gives a record's first word once its writer has finished, or 0 if `patience` runs out first.
KSD_FUNCTION ksd_u32 await_record(ksd_u32 *record, ksd_u32 &patience) {
    ksd_u32 head = ksd_load(record);
    for (; !head && patience; --patience) head = ksd_load(record);
    return head;
}

// Device memory cannot be read after a trap, so one thread first copies the buffer to the host.
__device__ __noinline__ inline void rescue(ksd_u32 *buffer, ksd_u32 *image) {
    const ksd_u32 cursor = atomicOr(buffer + KSD_CURSOR, KSD_CLOSED), capacity = buffer[KSD_CAPACITY];
    ksd_u32 whole = 0, patience = 1 << 22;
    if (ksd_load(buffer + KSD_SPARE_TAKEN)) await_record(buffer + KSD_SPARE, patience);
    while (whole < cursor && whole < capacity) {
        const ksd_u32 head = await_record(buffer + KSD_RECORDS + whole, patience);
        if (!head) break;
        whole = head >> KSD_KIND_SHIFT == KSD_END ? capacity : whole + (head & KSD_LONGEST_RECORD);
    }
    __threadfence();

    // A batch of loads hides their latency; a larger one would cost every kernel with an assert more
    // registers. The buffer's size is a multiple of it.
    constexpr ksd_u32 batch = 8;
    const volatile ksd_u64 *from = reinterpret_cast<ksd_u64 *>(buffer);
    ulonglong2 *to = reinterpret_cast<ulonglong2 *>(image);
    for (ksd_u32 at = 0; 2 * at < KSD_RECORDS + whole; at += batch) {
        ksd_u64 pairs[batch];
        KSD_UNROLL for (ksd_u32 i = 0; i < batch; ++i) pairs[i] = from[at + i];
        KSD_UNROLL for (ksd_u32 i = 0; i < batch; i += 2) {
            to[(at + i) / 2] = make_ulonglong2(pairs[i], pairs[i + 1]);
        }
    }
    __threadfence_system();
    volatile ksd_u32 *host = image;
    // The host reports records that stop short of the cursor.
    if (whole < capacity) host[KSD_RECORDS + whole] = 0;
    host[KSD_CURSOR] = cursor;
    __threadfence_system();
    host[KSD_RESCUE] = KSD_RESCUE_DONE;
    __threadfence_system();
}

template <ksd_u32 Length, typename... Values>
KSD_FUNCTION void fail(DumpHandle dump, const char *where, const char (&format)[Length], Values... values) {
    if (dump.buffer_) {
        message(dump, KSD_ASSERT, format, where, values...);
        ksd_u32 *state = dump.buffer_ + KSD_RESCUE;
        // The work is inside the loop, where lanes that run in lockstep cannot be kept from it.
        while (ksd_load(state) != KSD_RESCUE_DONE) {
            if (ksd_load(state) == 0 && atomicCAS(state, 0u, KSD_RESCUE_BEGUN) == 0) {
                rescue(dump.buffer_, dump.image_);
                atomicExch(state, KSD_RESCUE_DONE);
            }
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700
            __nanosleep(200000);
#endif
        }
    }
#ifdef __CUDA_ARCH__
    __trap();
#else
    __builtin_trap();
#endif
}

} // namespace kernscope::detail

#endif
