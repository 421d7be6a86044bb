/* ROCTracer's start and stop switch, and external correlation ids.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */
#ifndef ROCTRACER_EXT_H_
#define ROCTRACER_EXT_H_

#include "roctracer.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The operations of ACTIVITY_DOMAIN_EXT_API. */
typedef enum { ACTIVITY_EXT_OP_MARK = 0, ACTIVITY_EXT_OP_EXTERN_ID = 1 } activity_ext_op_t;

typedef void (*roctracer_start_cb_t)(void);
typedef void (*roctracer_stop_cb_t)(void);

/* For roctracer_set_properties. Each hook runs when the switch changes, and may be NULL. */
typedef struct {
    roctracer_start_cb_t start_cb;
    roctracer_stop_cb_t stop_cb;
} roctracer_ext_properties_t;

/* One switch for the process, on at first. While it is off, only ROCTX callbacks are delivered. */
void roctracer_start(void);
void roctracer_stop(void);

/* Each thread has a stack of ids. While it is not empty, each API record of the thread directly follows
 * an EXTERN_ID record with the top id. `last_id` may be NULL. */
roctracer_status_t roctracer_activity_push_external_correlation_id(activity_correlation_id_t id);
roctracer_status_t roctracer_activity_pop_external_correlation_id(activity_correlation_id_t *last_id);

#ifdef __cplusplus
}
#endif

#endif
