// A ROCTracer client that prints callbacks and records. It knows only HIP's names, and is the same
// for every runtime.

#include <inttypes.h>
#include <roctracer/roctracer_ext.h>
#include <roctracer/roctracer_hip.h>
#include <roctracer/roctracer_roctx.h>
#include <stdio.h>
#include <stdlib.h>

#include "example.h"

static void check(roctracer_status_t status) {
    if (status == ROCTRACER_STATUS_SUCCESS) return;
    fprintf(stderr, "%s\n", roctracer_error_string());
    exit(2);
}

static uint64_t now(void) {
    uint64_t time;
    check(roctracer_get_timestamp(&time));
    return time;
}

#define PRINT_COPY(copy) \
    printf(" dst=%p src=%p bytes=%zu kind=%d", (copy).dst, (copy).src, (copy).sizeBytes, (int)(copy).kind)

static void print_shape(unsigned x, unsigned y, unsigned z, unsigned width, unsigned height, unsigned depth) {
    printf(" grid=%ux%ux%u block=%ux%ux%u", x, y, z, width, height, depth);
}

static void print_arguments(uint32_t op, const hip_api_data_t *data) {
    switch (op) {
    case HIP_API_ID_hipMalloc:
        printf(" bytes=%zu", data->args.hipMalloc.size);
        if (data->phase == ACTIVITY_API_PHASE_EXIT && data->args.hipMalloc.ptr)
            printf(" ptr=%p", *data->args.hipMalloc.ptr);
        break;
    case HIP_API_ID_hipFree:
        printf(" ptr=%p", data->args.hipFree.ptr);
        break;
    case HIP_API_ID_hipMemcpy:
        PRINT_COPY(data->args.hipMemcpy);
        break;
    case HIP_API_ID_hipMemcpyAsync:
        PRINT_COPY(data->args.hipMemcpyAsync);
        break;
    case HIP_API_ID_hipMemcpyWithStream:
        PRINT_COPY(data->args.hipMemcpyWithStream);
        break;
    case HIP_API_ID_hipMemsetAsync:
        printf(" dst=%p bytes=%zu value=%d", data->args.hipMemsetAsync.dst, data->args.hipMemsetAsync.sizeBytes,
               data->args.hipMemsetAsync.value);
        break;
    case HIP_API_ID_hipLaunchKernel: {
        const __typeof__(data->args.hipLaunchKernel) *launch = &data->args.hipLaunchKernel;
        print_shape(launch->numBlocks.x, launch->numBlocks.y, launch->numBlocks.z, launch->dimBlocks.x,
                    launch->dimBlocks.y, launch->dimBlocks.z);
        break;
    }
    case HIP_API_ID_hipModuleLaunchKernel: {
        const __typeof__(data->args.hipModuleLaunchKernel) *launch = &data->args.hipModuleLaunchKernel;
        print_shape(launch->gridDimX, launch->gridDimY, launch->gridDimZ, launch->blockDimX, launch->blockDimY,
                    launch->blockDimZ);
        break;
    }
    }
}

// Callbacks run on the calling thread, and records may arrive on another: hence the lock on stdout.
static void on_call(uint32_t domain, uint32_t op, const void *callback_data, void *unused) {
    (void)unused;
    const hip_api_data_t *data = callback_data;
    flockfile(stdout);
    printf("%s %s id=%" PRIu64 " time=%" PRIu64, data->phase == ACTIVITY_API_PHASE_ENTER ? "enter" : "exit",
           roctracer_op_string(domain, op, 0), data->correlation_id, now());
    print_arguments(op, data);
    putchar('\n');
    funlockfile(stdout);
}

static void on_range(uint32_t domain, uint32_t op, const void *callback_data, void *unused) {
    (void)domain, (void)unused;
    static const char *const names[ROCTX_API_ID_NUMBER] = {"mark", "push", "pop", "start", "stop"};
    const roctx_api_data_t *data = callback_data;
    printf("roctx %s id=%" PRIu64 " text=%s\n", names[op], data->args.id,
           data->args.message ? data->args.message : "");
}

static void print_record(const roctracer_record_t *record) {
    if (record->domain == ACTIVITY_DOMAIN_EXT_API) {
        printf("external round id=%" PRIu64 " value=%" PRIu64 "\n", record->correlation_id, record->external_id);
        return;
    }
    const int is_call = record->domain == ACTIVITY_DOMAIN_HIP_API;
    printf("%s %s id=%" PRIu64 " begin=%" PRIu64 " end=%" PRIu64, is_call ? "call" : "device",
           roctracer_op_string(record->domain, record->op, record->kind), record->correlation_id,
           record->begin_ns, record->end_ns);
    if (is_call) {
        printf(" pid=%u tid=%u\n", record->process_id, record->thread_id);
        return;
    }
    printf(" device=%d queue=%" PRIu64, record->device_id, record->queue_id);
    if (record->op == HIP_OP_ID_COPY) printf(" bytes=%zu", record->bytes);
    if (record->op == HIP_OP_ID_DISPATCH && record->kernel_name) printf(" text=%s", record->kernel_name);
    putchar('\n');
}

static void on_records(const char *begin, const char *end, void *unused) {
    (void)unused;
    const roctracer_record_t *record = (const roctracer_record_t *)begin;
    flockfile(stdout);
    for (; record < (const roctracer_record_t *)end; check(roctracer_next_record(record, &record)))
        print_record(record);
    funlockfile(stdout);
}

void start_tracing(void) {
    const roctracer_properties_t properties = {.buffer_size = 1 << 16, .buffer_callback_fun = on_records};
    check(roctracer_open_pool(&properties));
    check(roctracer_enable_domain_callback(ACTIVITY_DOMAIN_ROCTX, on_range, NULL));
    check(roctracer_enable_domain_callback(ACTIVITY_DOMAIN_HIP_API, on_call, NULL));
    check(roctracer_enable_domain_activity(ACTIVITY_DOMAIN_HIP_API));
    check(roctracer_enable_domain_activity(ACTIVITY_DOMAIN_HIP_OPS));
}

void flush_records(void) {
    check(roctracer_flush_activity());
    printf("flushed records time=%" PRIu64 "\n", now());
    fflush(stdout);
}

void stop_tracing(void) {
    flush_records();
    check(roctracer_disable_domain_callback(ACTIVITY_DOMAIN_ROCTX));
    check(roctracer_disable_domain_callback(ACTIVITY_DOMAIN_HIP_API));
    check(roctracer_disable_domain_activity(ACTIVITY_DOMAIN_HIP_API));
    check(roctracer_disable_domain_activity(ACTIVITY_DOMAIN_HIP_OPS));
    check(roctracer_close_pool());
}
