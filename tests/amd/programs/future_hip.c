// A HIP of a version that nobody knows. It reports one call, through the tracer hook, as HSA shuts down.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { HIP_API = 3, DEVICE_SYNCHRONIZE = 48 };

static int (*hook)(uint32_t, uint32_t, void *);

void hipRegisterTracerCallback(int (*function)(uint32_t, uint32_t, void *)) { hook = function; }

int hsa_shut_down(void) {
    struct {
        char data[2000];
        uint64_t scratch[2];
        void (*enter)(uint32_t, void *), (*exit)(uint32_t, void *);
    } frame, before;
    memset(&frame, 0x5a, sizeof frame);
    before = frame;
    if (hook && hook(HIP_API, DEVICE_SYNCHRONIZE, &frame) == 0) {
        if (frame.enter) frame.enter(DEVICE_SYNCHRONIZE, &frame);
        if (frame.exit) frame.exit(DEVICE_SYNCHRONIZE, &frame);
    }
    puts(memcmp(&frame, &before, sizeof frame) == 0 ? "frame untouched" : "frame written");
    return ((int (*)(void))dlsym(RTLD_NEXT, "hsa_shut_down"))();
}
