// A ROCTracer client that prints each range that it pushes. It finds its headers as old ROCm builds do.

#include <roctracer.h>
#include <roctracer_roctx.h>
#include <roctx.h>
#include <stdio.h>

static void on_range(uint32_t domain, uint32_t op, const void *data, void *unused) {
    (void)domain, (void)unused;
    if (op == ROCTX_API_ID_roctxRangePushA) printf("heard %s\n", ((const roctx_api_data_t *)data)->args.message);
}

int main(void) {
    if (roctracer_enable_domain_callback(ACTIVITY_DOMAIN_ROCTX, on_range, NULL) != ROCTRACER_STATUS_SUCCESS) {
        fprintf(stderr, "%s\n", roctracer_error_string());
        return 1;
    }
    roctxRangePushA("a range");
    return roctxRangePop();
}
