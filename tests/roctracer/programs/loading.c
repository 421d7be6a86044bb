// A client that links only libroctracer64, and opens the other libraries as it goes.

#include "client.h"

static char events[256];

static void note_event(uint32_t domain, uint32_t op, const void *data, void *argument) {
    const roctx_api_data_t *event = data;
    size_t used = strlen(events);
    const char *message = event->args.message ? event->args.message : "";
    snprintf(events + used, sizeof events - used, "%u:%d:%s ", op, (int)event->args.id, message);
}

static void annotate(void *roctx) {
    FROM(roctx, roctxMarkA)("mark");
    EXPECT(FROM(roctx, roctxRangePushA)("push") == 0);
    EXPECT(FROM(roctx, roctxRangePop)() == 0);
    FROM(roctx, roctxRangeStop)(FROM(roctx, roctxRangeStartA)("start"));
}

static void expect_events_until_disabled(void *roctx) {
    annotate(roctx);
    OK(roctracer_disable_domain_callback(ROCTX));
    annotate(roctx);
    EXPECT(strcmp(events, "0:0:mark 1:0:push 2:0: 3:1:start 4:1: ") == 0);
}

SCENE(roctx_comes_before_enabling) {
    void *roctx = must_open(given[0]);
    OK(roctracer_enable_domain_callback(ROCTX, note_event, NULL));
    expect_events_until_disabled(roctx);
}

SCENE(roctx_comes_after_enabling) {
    OK(roctracer_enable_domain_callback(ROCTX, note_event, NULL));
    expect_events_until_disabled(must_open(given[0]));
}

SCENE(roctx_is_closed_and_opened_again) {
    OK(roctracer_enable_domain_callback(ROCTX, note_event, NULL));
    dlclose(must_open(given[0]));
    expect_events_until_disabled(must_open(given[0]));
}

SCENE(hip_comes_between_two_enables) {
    OK(roctracer_enable_op_callback(HIP_API, MALLOC, count_call, NULL));
    void *hip = must_open(given[0]);
    OK(roctracer_enable_op_callback(HIP_API, GET_DEVICE, count_call, NULL));
    FROM(hip, mock_call)(MALLOC, NULL);
    FROM(hip, mock_call)(GET_DEVICE, NULL);
    EXPECT(called_back == 4);
}

SCENE(the_clock_needs_no_runtime) {
    struct timespec before, after;
    clock_gettime(CLOCK_BOOTTIME, &before);
    uint64_t first = now(), second = now();
    clock_gettime(CLOCK_BOOTTIME, &after);
    EXPECT(before.tv_sec * 1000000000ull + before.tv_nsec <= first && first <= second);
    EXPECT(second <= after.tv_sec * 1000000000ull + after.tv_nsec);
}

SCENE(names_need_no_runtime) {
    EXPECT(strcmp(roctracer_op_string(HIP_API, MALLOC, 0), "hipMalloc") == 0);
    EXPECT(strcmp(roctracer_op_string(HIP_API, 100000, 0), "unknown") == 0);
    EXPECT(strcmp(roctracer_op_string(HIP_OPS, 99, KERNEL), "KernelExecution") == 0);
    EXPECT(strcmp(roctracer_op_string(HIP_OPS, 0, 12345), "unknown") == 0);
}

SCENE(both_generations_of_roctx_feed_one_stream) {
    void *newer = must_open(given[0]), *older = must_open(given[1]);
    OK(roctracer_enable_domain_callback(ROCTX, note_event, NULL));
    EXPECT(FROM(older, roctxRangePushA)("older") == 0 && FROM(newer, roctxRangePushA)("newer") == 1);
    EXPECT(FROM(older, roctxRangePop)() == 1 && FROM(newer, roctxRangePop)() == 0);
    EXPECT(FROM(older, roctxRangeStartA)("a") == 1 && FROM(newer, roctxRangeStartA)("b") == 2);
    EXPECT(strcmp(events, "1:0:older 1:0:newer 2:0: 2:0: 3:1:a 3:2:b ") == 0);
}

SCENE(a_second_installation_shares_the_state) {
    roctracer_pool_t *pool = trace(HIP_API, 4096, keep);
    void *core = must_open(given[0]), *tracer = must_open(given[1]);
    EXPECT(FROM(tracer, roctracer_default_pool) != roctracer_default_pool);
    EXPECT(FROM(tracer, roctracer_default_pool)() == pool);
    void *(*second)(void) = dlsym(core, "kernscope_core_table");
    void *(*first)(void) = dlsym(must_open("libkernscope.so"), "kernscope_core_table");
    EXPECT(first != second && first() == second());
}
