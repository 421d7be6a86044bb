/* ROCTracer: callbacks around a program's API calls, and records of its calls and device work.
 * Link with -lroctracer64. Every function may be called from any thread.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */
#ifndef ROCTRACER_H_
#define ROCTRACER_H_

#include <stddef.h>
#include <stdint.h>

#include "ext/prof_protocol.h"

#define ROCTRACER_VERSION_MAJOR 4
#define ROCTRACER_VERSION_MINOR 1

/* Clients and plugins put these on their own declarations. */
#ifndef ROCTRACER_CALL
#define ROCTRACER_CALL
#endif
#define ROCTRACER_EXPORT __attribute__((visibility("default")))
#define ROCTRACER_IMPORT
#define ROCTRACER_API
#define ROCTRACER_VERSION_4_1

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    ROCTRACER_STATUS_SUCCESS = 0,
    ROCTRACER_STATUS_ERROR = -1,
    ROCTRACER_STATUS_ERROR_INVALID_DOMAIN_ID = -2,
    ROCTRACER_STATUS_ERROR_INVALID_ARGUMENT = -3,
    ROCTRACER_STATUS_ERROR_DEFAULT_POOL_UNDEFINED = -4,
    ROCTRACER_STATUS_ERROR_DEFAULT_POOL_ALREADY_DEFINED = -5,
    ROCTRACER_STATUS_ERROR_MEMORY_ALLOCATION = -6,
    ROCTRACER_STATUS_ERROR_MISMATCHED_EXTERNAL_CORRELATION_ID = -7,
    ROCTRACER_STATUS_ERROR_NOT_IMPLEMENTED = -8,

    /* Older names for two of the above. */
    ROCTRACER_STATUS_BAD_DOMAIN = ROCTRACER_STATUS_ERROR_INVALID_DOMAIN_ID,
    ROCTRACER_STATUS_BAD_PARAMETER = ROCTRACER_STATUS_ERROR_INVALID_ARGUMENT,

    /* Never returned. */
    ROCTRACER_STATUS_UNINIT = 2,
    ROCTRACER_STATUS_BREAK = 3,
    ROCTRACER_STATUS_HIP_API_ERR = 6,
    ROCTRACER_STATUS_HIP_OPS_ERR = 7,
    ROCTRACER_STATUS_HCC_OPS_ERR = 7,
    ROCTRACER_STATUS_HSA_ERR = 7,
    ROCTRACER_STATUS_ROCTX_ERR = 8
} roctracer_status_t;

typedef activity_domain_t roctracer_domain_t;
typedef activity_record_t roctracer_record_t;
typedef activity_rtapi_callback_t roctracer_rtapi_callback_t;

/* ---- General ---- */

/* The version of the library that is loaded. */
uint32_t roctracer_version_major(void);
uint32_t roctracer_version_minor(void);

/* Describes this thread's latest failure, or is empty. The caller frees the string. */
const char *roctracer_error_string(void);

/* The name of an operation, or for HIP_OPS of a kind. It is never freed. NULL for ROCTX and for a bad
 * domain. */
const char *roctracer_op_string(uint32_t domain, uint32_t op, uint32_t kind);

/* The id of a function of HIP_API or HSA_API. `kind` may be NULL. */
roctracer_status_t roctracer_op_code(uint32_t domain, const char *name, uint32_t *op, uint32_t *kind);

/* EXT_API takes a roctracer_ext_properties_t. The HIP and HSA domains ignore `properties`. */
roctracer_status_t roctracer_set_properties(roctracer_domain_t domain, void *properties);

/* Reads the monotonic clock that all records use. */
roctracer_status_t roctracer_get_timestamp(roctracer_timestamp_t *timestamp);

/* ---- Callbacks ----
 * Each operation has one callback, which enabling replaces. The domain forms act on every operation.
 * A callback runs on the thread that made the call, and may itself use any function here.
 * Disabling does not wait for callbacks that are running. */

roctracer_status_t roctracer_enable_op_callback(activity_domain_t domain, uint32_t op,
                                                activity_rtapi_callback_t callback, void *arg);
roctracer_status_t roctracer_enable_domain_callback(activity_domain_t domain,
                                                    activity_rtapi_callback_t callback, void *arg);
roctracer_status_t roctracer_disable_op_callback(activity_domain_t domain, uint32_t op);
roctracer_status_t roctracer_disable_domain_callback(activity_domain_t domain);

/* ---- Pools ----
 * A pool gathers records and delivers them in batches. A NULL pool, or a function without _expl,
 * means the default pool. */

typedef void roctracer_pool_t;

/* Allocates if *ptr is NULL, frees if `size` is 0, and otherwise resizes. The result goes in *ptr. */
typedef void (*roctracer_allocator_t)(char **ptr, size_t size, void *arg);

/* Gets the records in [begin, end) when a buffer is full, on a flush and on closing.
 * Calls for one pool never overlap. */
typedef void (*roctracer_buffer_callback_t)(const char *begin, const char *end, void *arg);

typedef struct {
    uint32_t mode;                   /* Unused. */
    size_t buffer_size;              /* The most bytes in one batch. */
    roctracer_allocator_t alloc_fun; /* NULL: the library allocates. */
    void *alloc_arg;
    roctracer_buffer_callback_t buffer_callback_fun; /* NULL: records are discarded. */
    void *buffer_callback_arg;
} roctracer_properties_t;

/* Opens a pool, which becomes the default only if `pool` is NULL. The properties are copied. */
roctracer_status_t roctracer_open_pool_expl(const roctracer_properties_t *properties,
                                            roctracer_pool_t **pool);
roctracer_status_t roctracer_open_pool(const roctracer_properties_t *properties);

/* Delivers what is pending, disables the activity that went to this pool, and frees it. */
roctracer_status_t roctracer_close_pool_expl(roctracer_pool_t *pool);
roctracer_status_t roctracer_close_pool(void);

/* Gives the default pool, or NULL. A `pool` that is not NULL then takes its place. */
roctracer_pool_t *roctracer_default_pool_expl(roctracer_pool_t *pool);
roctracer_pool_t *roctracer_default_pool(void);

/* Returns once the buffer callback has finished with every record written before. */
roctracer_status_t roctracer_flush_activity_expl(roctracer_pool_t *pool);
roctracer_status_t roctracer_flush_activity(void);

/* Steps through a batch. */
roctracer_status_t roctracer_next_record(const activity_record_t *record, const activity_record_t **next);

/* ---- Activity ----
 * Each operation's records go to one pool, which enabling replaces. Disabling does not flush. */

roctracer_status_t roctracer_enable_op_activity_expl(activity_domain_t domain, uint32_t op,
                                                     roctracer_pool_t *pool);
roctracer_status_t roctracer_enable_op_activity(activity_domain_t domain, uint32_t op);
roctracer_status_t roctracer_enable_domain_activity_expl(activity_domain_t domain, roctracer_pool_t *pool);
roctracer_status_t roctracer_enable_domain_activity(activity_domain_t domain);
roctracer_status_t roctracer_disable_op_activity(activity_domain_t domain, uint32_t op);
roctracer_status_t roctracer_disable_domain_activity(activity_domain_t domain);

#ifdef __cplusplus
}
#endif

#endif
