// What each function does, and what it says to bad input.

#include "client.h"

int roctracer_load(void);
int roctracer_enable_callback(roctracer_rtapi_callback_t callback, void *argument);
int roctracer_disable_callback(void);
int roctracer_enable_activity(void);
int roctracer_disable_activity(void);

static bool last_error_starts_with(const char *text) {
    char *error = (char *)roctracer_error_string();
    bool matches = *text ? strncmp(error, text, strlen(text)) == 0 : *error == 0;
    free(error);
    return matches;
}

static void *expect_no_error(void *unused) { return EXPECT(last_error_starts_with("")), NULL; }

SCENE(errors_are_kept_for_each_thread) {
    EXPECT(roctracer_version_major() == 4 && roctracer_version_minor() == 1 && roctracer_load() == 1);
    expect_no_error(NULL);
    EXPECT(roctracer_disable_domain_callback(KFD_API) == -2);
    now();
    EXPECT(last_error_starts_with("roctracer_disable_domain_callback"));
    pthread_join(spawn(expect_no_error, NULL), NULL);
}

SCENE(names_and_codes_agree) {
    uint32_t op, kind = 9;
    for (uint32_t id = 0; id <= 444; id++) {
        for (int domain = HSA_API; domain <= HIP_API; domain += HIP_API) {
            const char *name = roctracer_op_string(domain, id, 0);
            if (strcmp(name, "unknown") != 0) EXPECT(roctracer_op_code(domain, name, &op, &kind) == 0 && op == id && kind == 0);
        }
    }
    EXPECT(roctracer_op_code(HSA_API, "hsa_system_get_info", &op, NULL) == 0 && op == 2);
    EXPECT(roctracer_op_code(HIP_API, "hipGraphLaunch", &op, NULL) == 0 && op == GRAPH_LAUNCH);
    EXPECT(roctracer_op_code(HIP_API, "hipMallo", &op, NULL) == -3 && op == 0);
    EXPECT(roctracer_op_code(HSA_API, "", &op, NULL) == -3 && op == 210);
    EXPECT(roctracer_op_code(ROCTX, "roctxMarkA", &op, NULL) == -2);
    EXPECT(strcmp(roctracer_op_string(HSA_OPS, 3, 0), "PCSAMPLE") == 0 && !roctracer_op_string(HSA_OPS, 4, 0));
    EXPECT(strcmp(roctracer_op_string(HSA_EVT, 5, 0), "CODEOBJ") == 0 && !roctracer_op_string(HSA_EVT, 6, 0));
    EXPECT(strcmp(roctracer_op_string(EXT_API, 0, 0), "EXT_API") == 0);
    EXPECT(!roctracer_op_string(ROCTX, 0, 0) && !roctracer_op_string(KFD_API, 0, 0) && !roctracer_op_string(8, 0, 0));
}

SCENE(a_newer_runtime_names_its_own_functions) {
    EXPECT(strcmp(roctracer_op_string(HIP_API, 900, 0), "hipFromTheFuture") == 0);
    OK(roctracer_enable_op_callback(HIP_API, 900, count_call, NULL));
    mock_call(900, NULL);
    EXPECT(called_back == 2);
}

SCENE(null_pointers_are_refused) {
    uint32_t op;
    roctracer_pool_t *pool;
    const roctracer_record_t *next;
    EXPECT(roctracer_open_pool(NULL) == -3 && roctracer_open_pool_expl(NULL, &pool) == -3);
    EXPECT(roctracer_get_timestamp(NULL) == -3 && roctracer_set_properties(EXT_API, NULL) == -3);
    EXPECT(roctracer_op_code(HIP_API, NULL, &op, NULL) == -3 && roctracer_op_code(HIP_API, "hipFree", NULL, NULL) == -3);
    EXPECT(roctracer_next_record(NULL, &next) == -3 && roctracer_next_record(kept, NULL) == -3);
    EXPECT(roctracer_enable_domain_callback(ROCTX, NULL, NULL) == -3);
    EXPECT(roctracer_enable_op_callback(HIP_API, MALLOC, NULL, NULL) == -3);
}

SCENE(unknown_ids_are_refused) {
    trace(HIP_API, 4096, keep);
    const uint32_t bad_domains[] = {KFD_API, 8, 32, 35, UINT32_MAX};
    for (int i = 0; i < 5; i++) {
        uint32_t domain = bad_domains[i];
        EXPECT(roctracer_enable_op_callback(domain, UINT32_MAX, NULL, NULL) == -2);
        EXPECT(roctracer_enable_domain_callback(domain, count_call, NULL) == -2);
        EXPECT(roctracer_disable_op_callback(domain, 0) == -2 && roctracer_disable_domain_callback(domain) == -2);
        EXPECT(roctracer_enable_op_activity(domain, 0) == -2 && roctracer_enable_domain_activity(domain) == -2);
        EXPECT(roctracer_disable_op_activity(domain, 0) == -2 && roctracer_disable_domain_activity(domain) == -2);
        EXPECT(roctracer_set_properties(domain, NULL) == -2);
    }
    const uint32_t ops[] = {[HSA_API] = 210, [HSA_OPS] = 4, [HIP_OPS] = 3, [HIP_API] = 445, [ROCTX] = 5, [HSA_EVT] = 6};
    for (uint32_t domain = 0; domain < 8; domain++) {
        if (domain == KFD_API) continue;
        EXPECT(roctracer_enable_op_callback(domain, ops[domain], count_call, NULL) == -3);
        EXPECT(roctracer_enable_op_activity(domain, ops[domain]) == -3);
        EXPECT(roctracer_disable_op_callback(domain, UINT32_MAX) == -3 && roctracer_disable_op_activity(domain, UINT32_MAX) == -3);
        if (ops[domain]) OK(roctracer_enable_op_callback(domain, ops[domain] - 1, count_call, NULL));
        OK(roctracer_enable_domain_callback(domain, count_call, NULL));
        OK(roctracer_enable_domain_activity(domain));
        EXPECT(roctracer_set_properties(domain, NULL) == (domain == ROCTX ? -2 : domain == EXT_API ? -3 : 0));
    }
}

SCENE(pools_in_the_wrong_order) {
    EXPECT(roctracer_default_pool() == NULL && roctracer_flush_activity() == 0 && roctracer_close_pool() == 0);
    EXPECT(roctracer_enable_domain_activity(HIP_API) == -4 && roctracer_enable_op_activity_expl(HIP_API, 1, NULL) == -4);
    roctracer_properties_t properties = {.buffer_size = 4096, .buffer_callback_fun = keep};
    OK(roctracer_open_pool_expl(&properties, NULL));
    EXPECT(roctracer_open_pool(&properties) == -5);
    roctracer_pool_t *closed = roctracer_default_pool();
    OK(roctracer_close_pool_expl(closed));
    roctracer_pool_t *strangers[] = {closed, &properties}, *newer = trace(HIP_OPS, 4096, keep);
    for (int i = 0; i < 2; i++) {
        EXPECT(roctracer_close_pool_expl(strangers[i]) == -3 && roctracer_flush_activity_expl(strangers[i]) == -3);
        EXPECT(roctracer_enable_domain_activity_expl(HIP_API, strangers[i]) == -3);
        EXPECT(roctracer_default_pool_expl(strangers[i]) == newer && roctracer_default_pool() == newer);
    }
}

static void close_own_pool(const char *begin, const char *end, void *argument) {
    roctracer_close_pool();
    keep(begin, end, argument);
}

SCENE(a_buffer_callback_closes_its_pool) {
    trace(HIP_API, 4096, close_own_pool);
    CALLS(3);
    OK(roctracer_flush_activity());
    CALLS(3);
    EXPECT(delivered == 3 && roctracer_default_pool() == NULL);
}

static void add_to(uint32_t domain, uint32_t op, const void *data, void *total) { ++*(int *)total; }

SCENE(each_op_has_one_callback) {
    int general = 0, special = 0;
    OK(roctracer_enable_domain_callback(HIP_API, add_to, &general));
    OK(roctracer_enable_op_callback(HIP_API, MALLOC, add_to, &special));
    OK(roctracer_disable_op_callback(HIP_API, LAUNCH_KERNEL));
    OK(roctracer_disable_op_callback(HIP_API, LAUNCH_KERNEL));
    EXPECT(mock_call(GET_DEVICE, NULL) == 1 && mock_call(MALLOC, NULL) == 2);
    mock_call(LAUNCH_KERNEL, NULL);
    EXPECT(general == 2 && special == 2);
}

SCENE(the_forms_with_no_domain_stop_at_the_retired_one) {
    EXPECT(roctracer_default_pool_expl(open_pool(4096, keep, NULL)) == NULL);
    EXPECT(roctracer_enable_callback(count_call, NULL) == -2 && roctracer_enable_activity() == -2);
    CALLS(1);
    roctxMark("unseen");
    EXPECT(roctracer_disable_callback() == -2 && roctracer_disable_activity() == -2);
    CALLS(1);
    OK(roctracer_flush_activity());
    EXPECT(called_back == 2 && delivered == 1);
}

static int starts, stops;
static void on_start(void) { starts++; }
static void on_stop(void) { stops++; }

SCENE(stopping_silences_all_but_roctx) {
    OK(roctracer_set_properties(EXT_API, &(roctracer_ext_properties_t){on_start, on_stop}));
    trace(HIP_API, 4096, keep);
    OK(roctracer_enable_domain_callback(ROCTX, count_call, NULL));
    roctracer_start();
    CALLS(1);
    roctracer_stop();
    roctracer_stop();
    EXPECT(delivered == 0);
    CALLS(5);
    roctxMark("heard");
    roctracer_start();
    CALLS(1);
    OK(roctracer_flush_activity());
    EXPECT(starts == 1 && stops == 1 && called_back == 1 && delivered == 2);
}

static void expect_whole_pairs(const char *begin, const char *end, void *argument) {
    EXPECT(end - begin <= 3 * 64 && ((const roctracer_record_t *)end)[-1].domain == HIP_API);
    keep(begin, end, argument);
}

SCENE(external_ids_precede_their_calls) {
    uint64_t last = 9;
    EXPECT(roctracer_activity_pop_external_correlation_id(&last) == -7 && last == 0);
    trace(HIP_API, 3 * 64, expect_whole_pairs);
    for (uint64_t id = 0; id < 100; id++) OK(roctracer_activity_push_external_correlation_id(id));
    for (uint64_t id = 100; id-- > 0;) {
        CALLS(1);
        EXPECT(roctracer_activity_pop_external_correlation_id(&last) == 0 && last == id);
    }
    CALLS(1);
    OK(roctracer_close_pool());
    EXPECT(delivered == 201);
    for (uint64_t i = 0; i < 100; i++) {
        const roctracer_record_t *id = &kept[2 * i], *call = id + 1;
        EXPECT(id->domain == EXT_API && id->op == 1 && id->external_id == 99 - i && id->correlation_id == i + 1);
        EXPECT(call->op == GET_DEVICE && call->correlation_id == i + 1 && call->begin_ns <= call->end_ns);
    }
}

SCENE(kernel_names_of_any_length_are_copied) {
    static char name[1000];
    trace(HIP_OPS, 256, keep);
    for (size_t length = 0; length < sizeof name; length++) {
        memset(name, 'a' + length % 26, length);
        REPORT(length, name, now(), now());
    }
    memset(name, 0, sizeof name);
    REPORT(0, NULL, now(), now());
    OK(roctracer_close_pool());
    EXPECT(delivered == sizeof name + 1 && kept[sizeof name].kernel_name == NULL);
    for (size_t length = 0; length < sizeof name; length++) {
        memset(name, 'a' + length % 26, length);
        EXPECT(strcmp(kept[length].kernel_name, name) == 0);
    }
}

static void count_bytes(const char *begin, const char *end, void *total) { *(long *)total += end - begin; }

SCENE(each_op_has_one_route) {
    long special = 0;
    roctracer_pool_t *first = trace(HIP_API, 4096, keep), *second = open_pool(4096, count_bytes, &special);
    EXPECT(roctracer_default_pool_expl(second) == first);
    OK(roctracer_enable_op_activity(HIP_API, MALLOC));
    CALLS(2);
    mock_call(MALLOC, NULL);
    OK(roctracer_close_pool_expl(first));
    EXPECT(delivered == 2 && special == 0 && roctracer_default_pool() == second);
    mock_call(MALLOC, NULL);
    OK(roctracer_close_pool());
    EXPECT(special == 2 * 64);
}
