#include "mock_hip.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

typedef int (*hook_t)(uint32_t domain, uint32_t op, void *data);

struct frame {
    uint64_t correlation_id;
    char rest_of_api_data[1520 - 8];
    uint64_t scratch[2];
    void (*enter)(uint32_t op, void *frame);
    void (*exit)(uint32_t op, void *frame);
};

static _Atomic hook_t tracer;

void hipRegisterTracerCallback(hook_t hook) { tracer = hook; }

// It has one function more than any release, and no names for the others.
const char *hipApiName(uint32_t op) { return op == 900 ? "hipFromTheFuture" : "unknown"; }

uint64_t mock_call(uint32_t op, void (*work)(void)) {
    struct frame frame;
    memset(&frame, 0xA5, sizeof frame);
    hook_t hook = tracer;
    bool traced = hook && hook(ACTIVITY_DOMAIN_HIP_API, op, &frame) == 0;
    uint64_t id = traced ? frame.correlation_id : 0;
    if (traced && frame.enter) {
        memset(frame.rest_of_api_data + 8, 0, 256);
        frame.enter(op, &frame);
    }
    if (work) work();
    if (traced && frame.exit) frame.exit(op, &frame);
    return id;
}

void mock_report(const roctracer_record_t *record) {
    roctracer_record_t copy = *record;
    hook_t hook = tracer;
    if (hook && hook(ACTIVITY_DOMAIN_HIP_OPS, copy.op, NULL) == 0) hook(ACTIVITY_DOMAIN_HIP_OPS, copy.op, &copy);
}

void mock_announce(void) {
    hook_t hook = tracer;
    if (hook) hook(ACTIVITY_DOMAIN_HIP_OPS, 0, (void *)1);
}
