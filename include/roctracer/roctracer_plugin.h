/* A plugin of the tracer tool: a shared library that defines these four functions.
 * ROCTRACER_PLUGIN_LIB names it. Calls never overlap, but may come from any thread, and records come in
 * no particular order. An int result is 0 for success and -1 for failure.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */
#ifndef ROCTRACER_PLUGIN_H_
#define ROCTRACER_PLUGIN_H_

#include <stdint.h>

#include "roctracer.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Comes first, with ROCTracer's version. After a failure, nothing else is called. */
ROCTRACER_EXPORT int roctracer_plugin_initialize(uint32_t major, uint32_t minor);

/* Comes last. */
ROCTRACER_EXPORT void roctracer_plugin_finalize(void);

/* A finished API call or a ROC-TX event. `record` has its times, process and thread, and for a launch
 * the kernel's name. `data` is what the domain's callback receives. Both are valid during the call. */
ROCTRACER_EXPORT int roctracer_plugin_write_callback_record(const roctracer_record_t *record,
                                                            const void *data);

/* Device work, as the records in [begin, end). */
ROCTRACER_EXPORT int roctracer_plugin_write_activity_records(const roctracer_record_t *begin,
                                                             const roctracer_record_t *end);

#ifdef __cplusplus
}
#endif

#endif
