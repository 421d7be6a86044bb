/* The domains of ROCTracer, and the record that describes one piece of activity.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */
#ifndef EXT_PROF_PROTOCOL_H_
#define EXT_PROF_PROTOCOL_H_

#include <stdint.h>
#include <stdlib.h>

/* A family of operations. Each numbers its own. */
typedef enum {
    ACTIVITY_DOMAIN_HSA_API = 0, /* Calls of HSA functions. */
    ACTIVITY_DOMAIN_HSA_OPS = 1, /* Device work, as HSA sees it. Records only. */
    ACTIVITY_DOMAIN_HIP_OPS = 2, /* Device work of HIP, CUDA and OpenCL. Records only. */
    ACTIVITY_DOMAIN_HCC_OPS = ACTIVITY_DOMAIN_HIP_OPS,
    ACTIVITY_DOMAIN_HIP_VDI = ACTIVITY_DOMAIN_HIP_OPS,
    ACTIVITY_DOMAIN_HIP_API = 3, /* Calls of HIP functions, and of their twins in CUDA and OpenCL. */
    ACTIVITY_DOMAIN_KFD_API = 4, /* Retired: refused like an unknown domain. */
    ACTIVITY_DOMAIN_EXT_API = 5, /* External correlation ids. Nothing here can be enabled. */
    ACTIVITY_DOMAIN_ROCTX = 6,   /* Marks and ranges. Callbacks only. */
    ACTIVITY_DOMAIN_HSA_EVT = 7, /* Allocations, copies and code objects. Callbacks only. */
    ACTIVITY_DOMAIN_NUMBER
} activity_domain_t;

typedef enum { ACTIVITY_API_PHASE_ENTER = 0, ACTIVITY_API_PHASE_EXIT = 1 } activity_api_phase_t;

typedef uint32_t activity_kind_t;
typedef uint32_t activity_op_t;
typedef uint64_t activity_correlation_id_t;

/* Nanoseconds on the clock of roctracer_get_timestamp. */
typedef uint64_t roctracer_timestamp_t;

/* 64 bytes. The domain tells which member of each union holds a value. */
typedef struct activity_record_s {
    uint32_t domain;
    activity_kind_t kind; /* For HIP_OPS, an OpenCL command type; roctracer_op_string names it. */
    activity_op_t op;
    __extension__ union {
        __extension__ struct {
            activity_correlation_id_t correlation_id; /* Shared by a call and the work that it starts. */
            roctracer_timestamp_t begin_ns;
            roctracer_timestamp_t end_ns;
        };
        struct {
            uint32_t se;
            uint64_t cycle;
            uint64_t pc;
        } pc_sample;
    };
    __extension__ union {
        __extension__ struct { /* Device work. */
            int device_id;
            uint64_t queue_id;
        };
        __extension__ struct { /* API calls. */
            uint32_t process_id;
            uint32_t thread_id;
        };
        activity_correlation_id_t external_id; /* EXT_API. */
    };
    __extension__ union {
        size_t bytes;            /* Copies. */
        const char *kernel_name; /* Dispatches. May be NULL; valid until the buffer callback returns. */
        const char *mark_message;
    };
} activity_record_t;

/* The type of `data` depends on the domain: hip_api_data_t, hsa_api_data_t, roctx_api_data_t or
 * hsa_evt_data_t. It is valid until the callback returns. */
typedef void (*activity_rtapi_callback_t)(uint32_t domain, uint32_t op, const void *data, void *arg);

/* No function takes these. Old clients name them. */
typedef void (*activity_sync_callback_t)(uint32_t op, activity_record_t *record, const void *data, void *arg);
typedef void (*activity_async_callback_t)(uint32_t op, void *record, void *arg);

#endif
