/* The operations of ACTIVITY_DOMAIN_HIP_API and ACTIVITY_DOMAIN_HIP_OPS, and hip_api_data_t.
 *
 * A build for AMD's platform (hipcc, or -D__HIP_PLATFORM_AMD__) gets ids and arguments from HIP's own
 * headers. Any other build needs no ROCm, and gets them from detail/hip_calls.h.
 * ROCTRACER_HIP_HEADERS tells which, as 1 or 0. Define it yourself to choose.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */
#ifndef ROCTRACER_HIP_H_
#define ROCTRACER_HIP_H_

#include "roctracer.h"

#ifndef ROCTRACER_HIP_HEADERS
#if (defined(__HIP_PLATFORM_AMD__) || defined(__HIP_PLATFORM_HCC__) || defined(__HIP__)) && \
    __has_include(<hip/amd_detail/hip_prof_str.h>)
#define ROCTRACER_HIP_HEADERS 1
#else
#define ROCTRACER_HIP_HEADERS 0
#endif
#endif

#if ROCTRACER_HIP_HEADERS
#include <hip/hip_runtime.h>
#if __has_include(<hip/hip_deprecated.h>) && HIP_VERSION_MAJOR >= 6
#include <hip/hip_deprecated.h>
#endif
#include <hip/amd_detail/hip_prof_str.h>
#else
#include "detail/hip_calls.h"
#endif

typedef enum {
    HIP_OP_ID_DISPATCH = 0,
    HIP_OP_ID_COPY = 1,
    HIP_OP_ID_BARRIER = 2,
    HIP_OP_ID_NUMBER = 3
} hip_op_id_t;

#endif
