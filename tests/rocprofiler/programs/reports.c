// What the library says on standard error, and what it does at exit. The tests read the output.

#include "client.h"

static session_t session;

SCENE(a_kernel_never_ends) {
    OK(initialize());
    OK(start_session(session = timing(MEBIBYTE, keep, NO_PROPERTY)));
    void *queue = new_queue();
    run_kernels(queue, "b");
    runtime->launch_slowly(queue, true);
    OK(terminate_session(session));
    EXPECT(took("b"));
    // The next run does not wait for it again.
    OK(start_session(session));
    OK(terminate_session(session));
    _exit(0);
}

SCENE(filters_match_nothing) {
    OK(initialize());
    tracing(DOMAINS(HIP_API), MEBIBYTE, keep, NULL, NAMES(HIP_TRACER_API_FUNCTIONS, "hipMaloc"));
    OK(start_session(timing(MEBIBYTE, keep, NAMES(KERNEL_NAMES, "gamma"))));
    run_kernels(new_queue(), "ab");
    OK(finalize());
}

static void finalize_and_count(void) {
    OK(finalize());
    printf("%ld\n", dispatch_count);
}

SCENE(finalising_after_the_runtime_s_exit_handlers) {
    atexit(finalize_and_count);
    OK(initialize());
    OK(start_session(timing(MEBIBYTE, keep, NO_PROPERTY)));
    run_kernels(new_queue(), "aba");
}

SCENE(leaving_with_an_active_session) {
    OK(initialize());
    OK(start_session(timing(176, keep, NO_PROPERTY)));
    run_kernels(new_queue(), "abababab");
}

static void tell_stand_in(const char *function) {
    ((void (*)(void))dlsym(dlopen(given[0], RTLD_NOW), function))();
}

static void keep_and_deliver(const header_t *record, const header_t *end, session_t owner, buffer_t buffer) {
    tell_stand_in("deliver_late_buffer");
    keep(record, end, owner, buffer);
}

SCENE(cupti_delivers_a_buffer_while_another_is_read) {
    OK(initialize());
    OK(start_session(session = timing(176, keep_and_deliver, NO_PROPERTY)));
    void *queue = new_queue();
    run_kernels(queue, "aaaaa");
    tell_stand_in("begin_late_buffer");
    run_kernels(queue, "bbb");
    OK(terminate_session(session));
    EXPECT(took("aaaaabbb"));
}

SCENE(counting_what_is_seen) {
    OK(initialize());
    session = tracing(DOMAINS(HIP_API, HIP_OPS), MEBIBYTE, keep, NULL, NO_PROPERTY);
    filter_t filter;
    OK(create_filter(session, TIMESTAMPS, NO_DATA, 0, &filter, NO_PROPERTY));
    OK(set_filter_buffer(session, filter, FIRST_BUFFER));
    void *queue = new_queue();
    OK(start_session(session));
    run_kernels(queue, "aba");
    OK(finalize());
    printf("%ld calls, %ld kernels, %ld dispatches\n", count_traced(HIP_API, runtime->launch_call, NULL),
           count_traced(HIP_OPS, "KernelExecution", NULL), dispatch_count);
}

// The counter is the last argument.
SCENE(times_beside_a_counter) {
    OK(initialize());
    void *queue = new_queue();
    OK(start_session(timing(MEBIBYTE, keep, NO_PROPERTY)));
    run_kernels(queue, "b");
    OK(finalize());
    const rocprofiler_record_profiler_t timed = dispatches[0];
    EXPECT(took("b"));

    OK(initialize());
    session = tracing(DOMAINS(HIP_API), MEBIBYTE, keep, NULL, NO_PROPERTY);
    const rocprofiler_filter_data_t counter = {.counters_names = (const char **)given + 1};
    filter_t times, counters;
    OK(create_filter(session, TIMESTAMPS, NO_DATA, 0, &times, NAMES(KERNEL_NAMES, "beta")));
    GIVES(-24, create_filter(session, ROCPROFILER_COUNTERS_COLLECTION, counter, 1, &counters, NAMES(KERNEL_NAMES, "alpha")));
    OK(create_filter(session, ROCPROFILER_COUNTERS_COLLECTION, counter, 1, &counters, NO_PROPERTY));
    OK(set_filter_buffer(session, times, FIRST_BUFFER));
    OK(set_filter_buffer(session, counters, FIRST_BUFFER));
    OK(start_session(session));
    run_kernels(queue, "aab");
    OK(terminate_session(session));
    const rocprofiler_record_profiler_t counted = dispatches[0];
    rocprofiler_record_tracer_t call = {0};
    EXPECT(took("b") && counted.counters_count.value == 1 && count_traced(HIP_API, runtime->launch_call, &call) == 3);
    EXPECT(counted.correlation_id.value == call.correlation_id.value && counted.thread_id.value == timed.thread_id.value);
    EXPECT(counted.gpu_id.handle == timed.gpu_id.handle && counted.queue_id.handle == timed.queue_id.handle);
    EXPECT(!memcmp(&counted.kernel_properties, &timed.kernel_properties, offsetof(rocprofiler_kernel_properties_t, signal_handle)));
    EXPECT(call.timestamps.begin.value < counted.timestamps.begin.value && counted.timestamps.end.value < now());
    EXPECT(counted.timestamps.begin.value < counted.timestamps.end.value);
}
