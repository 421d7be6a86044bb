// What the test clients share. Each is a list of scenes, and plays the one that its first argument names.

#pragma once

#define _GNU_SOURCE

#include <dlfcn.h>
#include <pthread.h>
#include <roctracer/roctracer_ext.h>
#include <roctracer/roctracer_hip.h>
#include <roctracer/roctracer_roctx.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>

#include "expect.h"
#include "mock_hip.h"

#define OK(call) EXPECT((call) == ROCTRACER_STATUS_SUCCESS)

#define HSA_API ACTIVITY_DOMAIN_HSA_API
#define HSA_OPS ACTIVITY_DOMAIN_HSA_OPS
#define HIP_OPS ACTIVITY_DOMAIN_HIP_OPS
#define HIP_API ACTIVITY_DOMAIN_HIP_API
#define KFD_API ACTIVITY_DOMAIN_KFD_API
#define EXT_API ACTIVITY_DOMAIN_EXT_API
#define ROCTX ACTIVITY_DOMAIN_ROCTX
#define HSA_EVT ACTIVITY_DOMAIN_HSA_EVT

enum {
    GET_DEVICE = 78, LAUNCH_KERNEL = 107, MALLOC = 108, GRAPH_LAUNCH = 215,
    KERNEL = 0x11F0, TASK = 0x11F1,
    MOST_KEPT = 4096, MOST_SCENES = 32,
};

static struct {
    const char *name;
    void (*play)(void);
} scenes[MOST_SCENES];
static int scene_count;
// The arguments after the scene's name.
static char **given;

#define SCENE(title)                                              \
    static void title(void);                                      \
    __attribute__((constructor)) static void list_##title(void) { \
        scenes[scene_count].name = #title;                        \
        scenes[scene_count++].play = title;                       \
    }                                                             \
    static void title(void)

int main(int count, char **arguments) {
    given = arguments + 2;
    for (int i = 0; count > 1 && i < scene_count; i++) {
        if (strcmp(scenes[i].name, arguments[1]) == 0) return scenes[i].play(), 0;
    }
    return 2;
}

// The first records that `keep` was given, with copies of their kernels' names, and the count of all.
static roctracer_record_t kept[MOST_KEPT];
static atomic_long delivered;

static inline void keep(const char *begin, const char *end, void *argument) {
    const roctracer_record_t *record = (const roctracer_record_t *)begin;
    for (; (const char *)record < end; delivered++) {
        if (delivered < MOST_KEPT) {
            kept[delivered] = *record;
            bool named = record->domain == HIP_OPS && record->op == HIP_OP_ID_DISPATCH && record->kernel_name;
            if (named) kept[delivered].kernel_name = strdup(record->kernel_name);
        }
        OK(roctracer_next_record(record, &record));
    }
}

static atomic_long called_back;

static inline void count_call(uint32_t domain, uint32_t op, const void *data, void *argument) { called_back++; }

static inline roctracer_pool_t *open_pool(size_t bytes, roctracer_buffer_callback_t callback, void *argument) {
    roctracer_properties_t properties = {
        .buffer_size = bytes, .buffer_callback_fun = callback, .buffer_callback_arg = argument};
    roctracer_pool_t *pool = NULL;
    OK(roctracer_open_pool_expl(&properties, &pool));
    return pool;
}

// Routes `domain` to a new default pool.
static inline roctracer_pool_t *trace(int domain, size_t bytes, roctracer_buffer_callback_t callback) {
    roctracer_pool_t *pool = open_pool(bytes, callback, NULL);
    EXPECT(roctracer_default_pool_expl(pool) == NULL);
    OK(roctracer_enable_domain_activity(domain));
    return pool;
}

static inline uint64_t now(void) {
    uint64_t nanoseconds = 0;
    OK(roctracer_get_timestamp(&nanoseconds));
    return nanoseconds;
}

static inline roctracer_record_t kernel(uint64_t id, const char *name, uint64_t begin, uint64_t end) {
    roctracer_record_t record = {.domain = HIP_OPS, .kind = KERNEL, .correlation_id = id, .begin_ns = begin, .end_ns = end};
    record.device_id = 1;
    record.kernel_name = name;
    return record;
}

static inline char *map_anonymous(size_t bytes) {
    // cppcheck-suppress invalidFunctionArg
    return mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static inline pthread_t spawn(void *(*work)(void *), void *argument) {
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, work, argument) == 0);
    return thread;
}

static inline void expect_success_of(pid_t child) {
    int status = -1;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
}

static inline void *must_open(const char *library) {
    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    expect(handle, library, __FILE__, __LINE__);
    return handle;
}

// The function of that name in a library that was opened, with the type that its header gives it.
#define FROM(library, function) ((__typeof__(&function))dlsym(library, #function))

// These two need the mock, which only some clients link.
#define CALLS(count) for (long call = 0; call < (count); call++) mock_call(GET_DEVICE, NULL)
#define REPORT(...) mock_report((roctracer_record_t[]){kernel(__VA_ARGS__)})
