/* hip_api_data_t for builds without HIP's headers, laid out as in HIP 6 and 7.
 * It has every id, and the arguments of each call that takes only numbers, pointers and handles.
 * That covers the twins of CUDA's and OpenCL's calls.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */
#ifndef ROCTRACER_DETAIL_HIP_CALLS_H_
#define ROCTRACER_DETAIL_HIP_CALLS_H_

#include <string.h>

#include "hip_ids.h"
#include "hip_types.h"

#include "hip_arguments.h"

typedef struct hip_api_data_s {
    uint64_t correlation_id;
    uint32_t phase; /* An activity_api_phase_t. */
    /* One member for each function, under its name. Only the tracer tool fills the `__val` fields. */
    roctracer_hip_arguments_t args;
    uint64_t *phase_data; /* A word of the client's own, kept from the entry to the exit. */
} hip_api_data_t;

static inline const char *hip_api_name(uint32_t id) {
#define ROCTRACER_NAME_OF(call) \
    case HIP_API_ID_##call:     \
        return #call;
    switch (id) {
        ROCTRACER_FOR_EACH_HIP_CALL(ROCTRACER_NAME_OF)
    default:
        return "unknown";
    }
#undef ROCTRACER_NAME_OF
}

static inline uint32_t hipApiIdByName(const char *name) {
    uint32_t id;
    for (id = HIP_API_ID_FIRST; id <= HIP_API_ID_LAST; id++)
        if (strcmp(name, "unknown") != 0 && strcmp(name, hip_api_name(id)) == 0) return id;
    return HIP_API_ID_NONE;
}

#endif
