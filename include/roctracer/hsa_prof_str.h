/* What a callback for ACTIVITY_DOMAIN_HSA_API receives. Ids and layouts are those of ROCr 6.3,
 * whichever runtime is loaded.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */
#ifndef HSA_PROF_STR_H_
#define HSA_PROF_STR_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "detail/hsa_ids.h"

#ifndef ROCTRACER_HSA_HEADERS
#if __has_include(<hsa/hsa.h>)
#define ROCTRACER_HSA_HEADERS 1
#else
#define ROCTRACER_HSA_HEADERS 0
#endif
#endif

#if ROCTRACER_HSA_HEADERS
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <hsa/hsa_ext_image.h>

#include "detail/hsa_arguments.h"
#else
typedef uint32_t hsa_status_t, hsa_device_type_t, hsa_amd_segment_t, hsa_amd_memory_pool_global_flag_t;
typedef int64_t hsa_signal_value_t;
typedef struct hsa_queue_s hsa_queue_t;
typedef struct hsa_agent_s {
    uint64_t handle;
} hsa_agent_t;
typedef union {
    uint64_t words[11];
} roctracer_hsa_arguments_t;
#endif

typedef struct hsa_api_data_t {
    uint64_t correlation_id;
    uint32_t phase;       /* An activity_api_phase_t. */
    __extension__ union { /* The result, at the exit, under the name of its type. */
        uint64_t uint64_t_retval;
        uint32_t uint32_t_retval;
        hsa_status_t hsa_status_t_retval;
        hsa_signal_value_t hsa_signal_value_t_retval;
    };
    roctracer_hsa_arguments_t args; /* One member for each function, under its name. */
    uint64_t *phase_data;           /* A word of the client's own, kept from the entry to the exit. */
} hsa_api_data_t;

#endif
