// Uses ROCTracer in the order that a well-known tool does, around a scene, and prints what arrived.
// It is built on AMD's headers.
//
//     replays kineto|hpctoolkit|scorep|caliper SCENE_LIBRARY LAUNCHES

#include <dlfcn.h>
#include <roctracer_ext.h>
#include <roctracer_hip.h>
#include <roctracer_roctx.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <string>

#include "expect.h"

#define OK(call) EXPECT((call) == ROCTRACER_STATUS_SUCCESS)

namespace {

const char *scene_library;
int launches;
std::atomic<int> dispatches;

int (*load_scene())(const char *, int) {
    void *library = dlopen(scene_library, RTLD_NOW | RTLD_LOCAL);
    EXPECT(library);
    return reinterpret_cast<int (*)(const char *, int)>(dlsym(library, "play"));
}

void play() { EXPECT(load_scene()("launches", launches) == 0); }

bool is_launch(uint32_t op) { return op == HIP_API_ID_hipLaunchKernel || op == HIP_API_ID_hipModuleLaunchKernel; }

uint64_t now() {
    uint64_t time = 0;
    OK(roctracer_get_timestamp(&time));
    return time;
}

// `label` tells which registration was called.
void on_call(uint32_t domain, uint32_t op, const void *data, void *label) {
    const auto *call = static_cast<const hip_api_data_t *>(data);
    printf("%s %s %s %lu %lu\n", call->phase == ACTIVITY_API_PHASE_ENTER ? "enter" : "exit",
           static_cast<char *>(label), roctracer_op_string(domain, op, 0), call->correlation_id, now());
}

void on_records(const char *begin, const char *end, void *label) {
    printf("batch %s - %zu\n", static_cast<char *>(label), static_cast<size_t>(end - begin));
    const auto *record = reinterpret_cast<const roctracer_record_t *>(begin);
    while (record < reinterpret_cast<const roctracer_record_t *>(end)) {
        const char *kind = "call", *name = roctracer_op_string(record->domain, record->op, record->kind);
        uint64_t detail = record->begin_ns;
        if (record->domain == ACTIVITY_DOMAIN_EXT_API) {
            kind = "external", detail = record->external_id;
        } else if (record->domain == ACTIVITY_DOMAIN_HIP_OPS && record->op == HIP_OP_ID_DISPATCH) {
            kind = "dispatch", name = record->kernel_name ? record->kernel_name : "-";
            dispatches++;
        } else if (record->domain == ACTIVITY_DOMAIN_HIP_OPS) {
            kind = record->op == HIP_OP_ID_COPY ? "copy" : "barrier";
        }
        printf("%s %s %s %lu %lu\n", kind, static_cast<char *>(label), name, record->correlation_id, detail);
        OK(roctracer_next_record(record, &record));
    }
}

void *label(const char *text) { return const_cast<char *>(text); }

roctracer_properties_t properties(size_t size, const char *name) {
    roctracer_properties_t properties{};
    properties.buffer_size = size;
    properties.buffer_callback_fun = name ? on_records : nullptr;
    properties.buffer_callback_arg = label(name);
    return properties;
}

// A runtime may hand over its last records a moment after the program's wait has returned.
void poll(roctracer_pool_t *pool) {
    for (int tries = 0; dispatches < launches; tries++, usleep(1000)) {
        EXPECT(tries < 60000);
        OK(roctracer_flush_activity_expl(pool));
    }
}

void kineto() {
    static struct Logger {
        roctracer_pool_t *pool = nullptr;
        ~Logger() {
            OK(roctracer_disable_domain_callback(ACTIVITY_DOMAIN_HIP_API));
            OK(roctracer_disable_domain_activity(ACTIVITY_DOMAIN_HCC_OPS));
            OK(roctracer_close_pool_expl(pool));
            puts("closed - - 0");
        }
    } logger;
    load_scene();
    OK(roctracer_set_properties(ACTIVITY_DOMAIN_HIP_API, nullptr));
    OK(roctracer_enable_domain_callback(ACTIVITY_DOMAIN_HIP_API, on_call, label("all")));
    for (const char *name : {"hipFree", "hipGetDevice", "__hipPushCallConfiguration", "hipNoSuchFunction"}) {
        uint32_t op = 0;
        roctracer_op_code(ACTIVITY_DOMAIN_HIP_API, name, &op, nullptr);
        OK(roctracer_disable_op_callback(ACTIVITY_DOMAIN_HIP_API, op));
    }
    const roctracer_properties_t silent = properties(0x1000, nullptr), device = properties(0x4000, "device");
    OK(roctracer_open_pool(&silent));
    OK(roctracer_open_pool_expl(&device, &logger.pool));
    OK(roctracer_enable_domain_activity_expl(ACTIVITY_DOMAIN_HCC_OPS, logger.pool));
    roctracer_start();
    play();
    poll(logger.pool);
    roctracer_stop();
    play();
}

void hpctoolkit() {
    // HIP is not loaded yet.
    OK(roctracer_set_properties(ACTIVITY_DOMAIN_HIP_API, nullptr));
    const roctracer_properties_t pool = properties(0x1000, "default");
    OK(roctracer_open_pool_expl(&pool, nullptr));
    load_scene();
    const auto tag_launch = [](uint32_t, uint32_t op, const void *data, void *) {
        static uint64_t next = 1000;
        if (!is_launch(op)) return;
        if (static_cast<const hip_api_data_t *>(data)->phase == ACTIVITY_API_PHASE_ENTER)
            OK(roctracer_activity_push_external_correlation_id(next++));
        else
            OK(roctracer_activity_pop_external_correlation_id(nullptr));
    };
    const auto on_hsa_call = [](uint32_t, uint32_t op, const void *, void *) {
        if (op == 7) printf("hsa - %s 0\n", roctracer_op_string(ACTIVITY_DOMAIN_HSA_API, op, 0));
    };
    const auto on_annotation = [](uint32_t, uint32_t op, const void *data, void *) {
        const char *message = static_cast<const roctx_api_data_t *>(data)->args.message;
        printf("roctx - %s %u\n", message ? message : "-", op);
    };
    OK(roctracer_enable_domain_callback(ACTIVITY_DOMAIN_HIP_API, tag_launch, nullptr));
    OK(roctracer_enable_domain_activity_expl(ACTIVITY_DOMAIN_HIP_API, nullptr));
    OK(roctracer_enable_domain_activity_expl(ACTIVITY_DOMAIN_HCC_OPS, nullptr));
    OK(roctracer_enable_domain_callback(ACTIVITY_DOMAIN_HSA_API, on_hsa_call, nullptr));
    EXPECT(roctracer_enable_domain_callback(ACTIVITY_DOMAIN_KFD_API, on_hsa_call, nullptr) ==
           ROCTRACER_STATUS_BAD_DOMAIN);
    OK(roctracer_enable_domain_callback(ACTIVITY_DOMAIN_ROCTX, on_annotation, nullptr));
    roctxRangePush("phase");
    play();
    roctxRangePop();
    poll(nullptr);
    for (auto domain : {ACTIVITY_DOMAIN_HIP_API, ACTIVITY_DOMAIN_HSA_API, ACTIVITY_DOMAIN_ROCTX})
        OK(roctracer_disable_domain_callback(domain));
    OK(roctracer_disable_domain_activity(ACTIVITY_DOMAIN_HIP_API));
    OK(roctracer_disable_domain_activity(ACTIVITY_DOMAIN_HCC_OPS));
    OK(roctracer_flush_activity_expl(nullptr));
}

void scorep() {
    load_scene();
    roctracer_properties_t pool = properties(8192, "default");
    pool.alloc_arg = label("own");
    pool.alloc_fun = [](char **memory, size_t size, void *name) {
        printf("%s %s - %zu\n", size ? "allocate" : "free", static_cast<char *>(name), size);
        // `free` would abort on these addresses.
        if (size == 0) free(*memory - 64);
        *memory = size ? static_cast<char *>(malloc(size + 64)) + 64 : nullptr;
    };
    OK(roctracer_open_pool(&pool));
    OK(roctracer_enable_domain_callback(ACTIVITY_DOMAIN_HIP_API, on_call, label("other")));
    for (uint32_t op : {HIP_API_ID_hipLaunchKernel, HIP_API_ID_hipModuleLaunchKernel})
        OK(roctracer_enable_op_callback(ACTIVITY_DOMAIN_HIP_API, op, on_call, label("kernel")));
    for (uint32_t op : {HIP_API_ID_hipMalloc, HIP_API_ID_hipFree})
        OK(roctracer_enable_op_callback(ACTIVITY_DOMAIN_HIP_API, op, on_call, label("memory")));
    OK(roctracer_enable_op_activity(ACTIVITY_DOMAIN_HIP_OPS, HIP_OP_ID_DISPATCH));
    play();
    atexit([] {
        poll(nullptr);
        OK(roctracer_disable_domain_callback(ACTIVITY_DOMAIN_HIP_API));
        OK(roctracer_disable_domain_activity(ACTIVITY_DOMAIN_HIP_OPS));
        OK(roctracer_close_pool());
    });
}

void caliper() {
    load_scene();
    printf("clock - - 0 %lu\n", now());
    const roctracer_properties_t large = properties(8 << 20, "large");
    roctracer_pool_t *pool = nullptr;
    OK(roctracer_open_pool_expl(&large, &pool));
    EXPECT(roctracer_default_pool_expl(pool) == nullptr);
    OK(roctracer_enable_domain_callback(ACTIVITY_DOMAIN_HIP_API, on_call, label("all")));
    OK(roctracer_enable_domain_activity(ACTIVITY_DOMAIN_HIP_OPS));
    play();
    puts("played - - 0");
    poll(pool);
    printf("clock - - 0 %lu\n", now());
    OK(roctracer_disable_domain_callback(ACTIVITY_DOMAIN_HIP_API));
    OK(roctracer_disable_domain_activity(ACTIVITY_DOMAIN_HIP_OPS));
    OK(roctracer_close_pool_expl(pool));
    EXPECT(roctracer_default_pool() == nullptr);
}

}  // namespace

int main(int count, char **words) {
    EXPECT(count == 4);
    const std::string tool = words[1];
    scene_library = words[2];
    launches = atoi(words[3]);
    (tool == "kineto" ? kineto : tool == "hpctoolkit" ? hpctoolkit : tool == "scorep" ? scorep : caliper)();
}
