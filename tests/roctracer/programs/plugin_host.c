// Drives the file plugin as another tool would, with records that no runtime here produces.

#include <roctracer_hip.h>
#include <roctracer_hsa.h>
#include <roctracer_plugin.h>

#include "expect.h"

int main(void) {
    const roctracer_record_t records[] = {
        {.domain = ACTIVITY_DOMAIN_HSA_OPS, .op = HSA_OP_ID_RESERVED1, .pc_sample = {3, 77, 0xbeef}},
        {.domain = ACTIVITY_DOMAIN_HIP_OPS, .kind = 0x11F0, .begin_ns = 1, .end_ns = 2, .queue_id = 5},
        {.domain = ACTIVITY_DOMAIN_EXT_API},
    };
    const roctracer_record_t launch = {
        .domain = ACTIVITY_DOMAIN_HIP_API,
        .op = 1000,
        .kernel_name = "_ZN2ns12_GLOBAL__N_14fillINS_3OneEEEvPT_",
    };
    const hip_api_data_t data = {0};

    EXPECT(roctracer_plugin_write_activity_records(records, records + 1) == -1);
    EXPECT(roctracer_plugin_initialize(3, 0) == -1);
    EXPECT(roctracer_plugin_initialize(ROCTRACER_VERSION_MAJOR, ROCTRACER_VERSION_MINOR) == 0);
    EXPECT(roctracer_plugin_write_activity_records(NULL, NULL) == -1);
    EXPECT(roctracer_plugin_write_callback_record(NULL, NULL) == -1);
    EXPECT(roctracer_plugin_write_activity_records(records, records + 3) == 0);
    EXPECT(roctracer_plugin_write_callback_record(&launch, &data) == 0);
    roctracer_plugin_finalize();
    return 0;
}
