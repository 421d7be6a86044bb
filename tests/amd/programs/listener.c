// A ROCTracer client to preload. It writes a line of JSON to `heard.jsonl` for each callback and record of
// the domains whose numbers are in DOMAINS. The layouts are spelled out, so that they check the back end's.
#include <inttypes.h>
#include <roctracer/roctracer.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ALLOCATE, DEVICE, MEMCOPY, SUBMIT, KSYMBOL, CODEOBJ };

static FILE *output;

static const char *text_of(uint32_t domain, uint32_t op, const uint64_t *words) {
    if (domain != ACTIVITY_DOMAIN_HSA_EVT) return NULL;
    return (const char *)(op == CODEOBJ ? words[7] : op == KSYMBOL || op == SUBMIT ? words[1] : 0);
}

static void on_callback(uint32_t domain, uint32_t op, const void *data, void *unused) {
    const uint64_t *words = data;
    const char *text = text_of(domain, op, words), *name = roctracer_op_string(domain, op, 0);
    if (strstr(name, "_load_") || strstr(name, "hsa_system_get_info")) return;
    flockfile(output);
    fprintf(output, "{\"is\": \"callback\", \"domain\": %u, \"name\": \"%s\", \"text\": \"%s\", \"words\": [",
            domain, name, text ? text : "");
    for (int i = 0; i < 9; i++) fprintf(output, "%" PRIu64 "%s", words[i], i < 8 ? ", " : "]}\n");
    funlockfile(output);
}

static void on_records(const char *begin, const char *end, void *unused) {
    for (const roctracer_record_t *record = (const void *)begin; (const char *)record < end; record++) {
        int is_work = record->domain == ACTIVITY_DOMAIN_HIP_OPS || record->domain == ACTIVITY_DOMAIN_HSA_OPS;
        fprintf(output,
                "{\"is\": \"record\", \"domain\": %u, \"op\": %u, \"name\": \"%s\", \"id\": %" PRIu64
                ", \"begin\": %" PRIu64 ", \"end\": %" PRIu64 ", \"device\": %d, \"bytes\": %zu"
                ", \"text\": \"%s\"}\n",
                record->domain, record->op, roctracer_op_string(record->domain, record->op, record->kind),
                record->correlation_id, record->begin_ns, record->end_ns, record->device_id, record->bytes,
                is_work && record->op == 0 && record->kernel_name ? record->kernel_name : "");
    }
}

__attribute__((constructor)) static void start(void) {
    // The recorder inherits the environment too.
    FILE *name = fopen("/proc/self/comm", "r");
    int is_recorder = name && fgetc(name) == 'k';
    if (name) fclose(name);
    if (is_recorder) return;
    output = fopen("heard.jsonl", "w");
    roctracer_properties_t pool = {.buffer_size = 1 << 16, .buffer_callback_fun = on_records};
    if (!output || roctracer_open_pool(&pool)) abort();
    for (const char *digit = getenv("DOMAINS"); *digit; digit++) {
        activity_domain_t domain = *digit - '0';
        if (roctracer_enable_domain_callback(domain, on_callback, NULL)) abort();
        if (domain != ACTIVITY_DOMAIN_HSA_API && roctracer_enable_domain_activity(domain)) abort();
    }
}

__attribute__((destructor)) static void finish(void) {
    if (!output) return;
    roctracer_stop();
    roctracer_close_pool();
    fflush(output);
}
