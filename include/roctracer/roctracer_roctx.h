/* What a callback for ACTIVITY_DOMAIN_ROCTX receives. It runs once for each call: there are no phases.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */
#ifndef ROCTRACER_ROCTX_H_
#define ROCTRACER_ROCTX_H_

#include "roctx.h"

enum roctx_api_id_t {
    ROCTX_API_ID_roctxMarkA = 0,
    ROCTX_API_ID_roctxRangePushA = 1,
    ROCTX_API_ID_roctxRangePop = 2,
    ROCTX_API_ID_roctxRangeStartA = 3,
    ROCTX_API_ID_roctxRangeStop = 4,
    ROCTX_API_ID_NUMBER
};

/* `args.message` and `args.id` may be read for any operation: they are NULL and 0 where it has none. */
typedef struct roctx_api_data_s {
    union {
        __extension__ struct {
            const char *message;
            roctx_range_id_t id;
        };
        struct {
            const char *message;
        } roctxMarkA, roctxRangePushA, roctxRangePop;
        struct {
            const char *message;
            roctx_range_id_t id;
        } roctxRangeStartA, roctxRangeStop;
    } args;
} roctx_api_data_t;

#endif
