// A ROCTracer client that prints the names of the calls of one step of work.

#include <roctracer/roctracer.h>
#include <roctracer/roctx.h>
#include <stdio.h>

#include "work.h"

static void print(uint32_t domain, uint32_t operation, const void *data, void *argument) {
    (void)data, (void)argument;
    puts(roctracer_op_string(domain, operation, 0));
}

int main(void) {
    if (roctracer_enable_domain_callback(ACTIVITY_DOMAIN_HIP_API, print, NULL) != 0) return 1;
    roctxMark("tracing");
    work();
}
