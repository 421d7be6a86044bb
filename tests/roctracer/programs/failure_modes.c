// The ways in which AMD's library is known to fail, with HIP loaded from the start.

#include "client.h"

static void keep_slowly(const char *begin, const char *end, void *argument) {
    usleep(20000);
    keep(begin, end, argument);
}

SCENE(flush_waits_for_a_buffer_that_was_handed_over) {
    trace(HIP_API, 4 * 64, keep_slowly);
    for (int round = 1; round <= 3; round++) {
        CALLS(5);
        OK(roctracer_flush_activity());
        EXPECT(delivered == 5 * round);
    }
}

static void *finish_late(void *unused) {
    usleep(20000);
    REPORT(1, "late", now(), now() + 10);
    return NULL;
}

SCENE(stop_waits_for_an_announced_record) {
    trace(HIP_OPS, 4096, keep);
    mock_announce();
    pthread_t device = spawn(finish_late, NULL);
    roctracer_stop();
    OK(roctracer_flush_activity());
    EXPECT(delivered == 1);
    pthread_join(device, NULL);
}

SCENE(an_announced_record_never_comes) {
    trace(HIP_OPS, 4096, keep);
    for (int i = 0; i < 3; i++) mock_announce();
    REPORT(1, "only", now(), now() + 10);
    roctracer_stop();
    OK(roctracer_close_pool());
    EXPECT(delivered == 1);
}

static void keep_and_make_more(const char *begin, const char *end, void *argument) {
    bool first = delivered == 0;
    keep(begin, end, argument);
    long before = delivered;
    if (first) CALLS(100);
    OK(roctracer_flush_activity());
    EXPECT(delivered == before);
}

SCENE(a_buffer_callback_writes_and_flushes) {
    trace(HIP_API, 4 * 64, keep_and_make_more);
    CALLS(50);
    OK(roctracer_flush_activity());
    OK(roctracer_close_pool());
    EXPECT(delivered == 150);
}

static void make_one_for_each(const char *begin, const char *end, void *argument) {
    keep(begin, end, argument);
    CALLS((end - begin) / 64);
    OK(roctracer_flush_activity());
}

SCENE(a_buffer_callback_feeds_itself_for_ever) {
    trace(HIP_API, 2 * 64, make_one_for_each);
    CALLS(20);
    OK(roctracer_flush_activity());
    OK(roctracer_close_pool());
    EXPECT(delivered >= 20);
}

static void fork_with_pending_records(pid_t (*make_child)(void), int pending) {
    trace(HIP_API, 4 * 64, keep);
    CALLS(pending);
    pid_t child = make_child();
    if (child == 0) {
        delivered = 0;
        CALLS(30);
        OK(roctracer_flush_activity());
        EXPECT(delivered == 30);
        for (int i = 0; i < 30; i++) {
            EXPECT(kept[i].process_id == (uint32_t)getpid() && kept[i].thread_id == (uint32_t)gettid());
        }
        _exit(0);
    }
    expect_success_of(child);
    OK(roctracer_close_pool());
    EXPECT(delivered == pending);
}

SCENE(a_child_of_fork_traces) { fork_with_pending_records(fork, 7); }

// No buffer fills, so the parent has one thread and the child may allocate.
SCENE(a_child_that_skips_fork_handlers_traces) { fork_with_pending_records(_Fork, 3); }

SCENE(closing_removes_routes) {
    trace(HIP_API, 4096, keep);
    CALLS(3);
    OK(roctracer_close_pool());
    open_pool(4096, keep, NULL);
    EXPECT(mock_call(GET_DEVICE, NULL) == 0 && delivered == 3);
}

static void close_the_pool(void) { OK(roctracer_close_pool()); }

SCENE(a_pool_closes_during_a_call) {
    trace(HIP_API, 4096, keep);
    EXPECT(mock_call(GET_DEVICE, close_the_pool) != 0 && delivered == 0);
}

SCENE(a_pool_with_no_callback_discards) {
    trace(HIP_API, 128, NULL);
    CALLS(1000);
    OK(roctracer_flush_activity());
    OK(roctracer_close_pool());
}

static void refuse(char **memory, size_t bytes, void *argument) { *memory = NULL; }

SCENE(an_allocator_fails) {
    roctracer_properties_t properties = {.buffer_size = 4096, .alloc_fun = refuse, .buffer_callback_fun = keep};
    roctracer_pool_t *pool = NULL;
    EXPECT(roctracer_open_pool(&properties) == -6 && roctracer_default_pool() == NULL);
    EXPECT(roctracer_open_pool_expl(&properties, &pool) == -6 && pool == NULL);
    properties.alloc_fun = NULL;
    for (int shift = 0; shift < 4; shift++) {
        properties.buffer_size = SIZE_MAX >> shift;
        EXPECT(roctracer_open_pool(&properties) == -6);
    }
}

static char *mapped;
static size_t mapped_bytes;

// `free` would crash on this memory.
static void map_pages(char **memory, size_t bytes, void *argument) {
    EXPECT(argument == &mapped && *memory == mapped && (bytes == 0) == (mapped != NULL));
    if (bytes == 0) munmap(mapped, mapped_bytes);
    *memory = mapped = bytes ? map_anonymous(bytes) : NULL;
    mapped_bytes = bytes;
}

static void keep_two_from_the_mapping(const char *begin, const char *end, void *argument) {
    EXPECT(begin >= mapped && end <= mapped + mapped_bytes && end - begin == 2 * 64);
    keep(begin, end, argument);
}

SCENE(a_tiny_buffer_from_a_custom_allocator) {
    for (size_t bytes = 0; bytes < 128; bytes += 63) {
        roctracer_properties_t properties = {
            .buffer_size = bytes, .alloc_fun = map_pages, .alloc_arg = &mapped, .buffer_callback_fun = keep_two_from_the_mapping};
        OK(roctracer_open_pool(&properties));
        OK(roctracer_enable_domain_activity(HIP_API));
        CALLS(10);
        OK(roctracer_close_pool());
        EXPECT(mapped == NULL);
    }
    EXPECT(delivered == 30);
}

SCENE(stop_comes_between_enter_and_exit) {
    OK(roctracer_enable_domain_callback(HIP_API, count_call, NULL));
    mock_call(GET_DEVICE, roctracer_stop);
    EXPECT(called_back == 2);
    mock_call(GET_DEVICE, roctracer_start);
    EXPECT(called_back == 2);
}

SCENE(a_record_is_announced) {
    trace(HIP_OPS, 4096, keep);
    mock_announce();
    REPORT(7, "announced", now(), now() + 10);
    roctracer_stop();
    OK(roctracer_flush_activity());
    EXPECT(delivered == 1 && kept[0].correlation_id == 7);
}

SCENE(kernels_overlap_on_one_queue) {
    trace(HIP_OPS, 4096, keep);
    uint64_t ids[3];
    for (int i = 0; i < 3; i++) ids[i] = mock_call(LAUNCH_KERNEL, NULL);
    uint64_t start = now();
    REPORT(ids[0], "first", start, start + 1000);
    REPORT(ids[1], "overlapping", start + 995, start + 2000);
    REPORT(ids[2], "backwards", start + 3000, start + 2990);
    OK(roctracer_close_pool());
    EXPECT(delivered == 3 && kept[0].begin_ns == start && kept[0].end_ns == start + 1000);
    for (int i = 1; i < 3; i++) EXPECT(kept[i - 1].end_ns <= kept[i].begin_ns && kept[i].begin_ns <= kept[i].end_ns);
}

SCENE(kernels_have_no_id_or_share_one) {
    trace(HIP_OPS, 4096, keep);
    OK(roctracer_enable_op_callback(HIP_API, GRAPH_LAUNCH, count_call, NULL));
    uint64_t graph = mock_call(GRAPH_LAUNCH, NULL), start = now();
    REPORT(0, "collective", start, start + 100);
    for (int i = 1; i <= 3; i++) {
        roctracer_record_t node = kernel(graph, "node", start + 200 * i, start + 200 * i + 100);
        node.kind = TASK;
        mock_report(&node);
    }
    OK(roctracer_close_pool());
    EXPECT(delivered == 4 && kept[0].correlation_id == 0 && graph != 0);
    for (int i = 1; i <= 3; i++) EXPECT(kept[i].correlation_id == graph && kept[i].device_id == 1);
}

static pthread_mutex_t clients_lock = PTHREAD_MUTEX_INITIALIZER;

static void keep_under_lock(const char *begin, const char *end, void *argument) {
    pthread_mutex_lock(&clients_lock);
    keep(begin, end, argument);
    pthread_mutex_unlock(&clients_lock);
}

static void *use_the_tracer(void *unused) {
    OK(roctracer_disable_domain_callback(HIP_API));
    CALLS(1);
    OK(roctracer_flush_activity());
    OK(roctracer_close_pool_expl(open_pool(128, keep, NULL)));
    return NULL;
}

static void wait_for_another_thread(uint32_t domain, uint32_t op, const void *data, void *argument) {
    pthread_join(spawn(use_the_tracer, NULL), NULL);
}

SCENE(client_code_waits_for_other_threads) {
    trace(HIP_API, 4 * 64, keep_under_lock);
    pthread_mutex_lock(&clients_lock);
    CALLS(7);
    pthread_mutex_unlock(&clients_lock);
    OK(roctracer_enable_domain_callback(HIP_API, wait_for_another_thread, NULL));
    CALLS(1);
    OK(roctracer_close_pool());
    EXPECT(delivered == 9);
}

static bool tracing_at_exit;

static void trace_at_exit(void) {
    OK(roctracer_activity_push_external_correlation_id(1));
    CALLS(10);
    OK(roctracer_activity_pop_external_correlation_id(NULL));
    OK(roctracer_flush_activity());
}

__attribute__((destructor)) static void close_in_a_destructor(void) {
    if (!tracing_at_exit) return;
    trace_at_exit();
    OK(roctracer_disable_domain_activity(HIP_API));
    OK(roctracer_close_pool());
    printf("%ld\n", (long)delivered);
}

SCENE(the_client_ends_in_exit_handlers) {
    tracing_at_exit = true;
    atexit(trace_at_exit);
    trace(HIP_API, 4 * 64, keep);
    CALLS(5);
}
