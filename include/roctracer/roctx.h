/* ROC-TX: marks and ranges that name the parts of a program. Link with -lroctx64.
 *
 * A message is any C string, or NULL. It is copied before the call returns.
 * Every function is thread-safe, and costs a few nanoseconds when nothing is recording.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */
#ifndef ROCTX_H_
#define ROCTX_H_

#include <stdint.h>

#define ROCTX_VERSION_MAJOR 4
#define ROCTX_VERSION_MINOR 1

#ifdef __cplusplus
extern "C" {
#endif

typedef uint64_t roctx_range_id_t;

/* The version of the library that is loaded. */
uint32_t roctx_version_major(void);
uint32_t roctx_version_minor(void);

/* Marks an instant. */
void roctxMarkA(const char *message);

/* Opens a range on this thread. Gives its level: 0 for the outermost. */
int roctxRangePushA(const char *message);

/* Closes this thread's innermost range and gives its level, or -1 if none is open. */
int roctxRangePop(void);

/* Opens a range that any thread may close. Ids count from 1. */
roctx_range_id_t roctxRangeStartA(const char *message);

/* Closes it. An id that is not open is ignored. */
void roctxRangeStop(roctx_range_id_t id);

#define roctxMark(message) roctxMarkA(message)
#define roctxRangePush(message) roctxRangePushA(message)
#define roctxRangeStart(message) roctxRangeStartA(message)

#ifdef __cplusplus
}
#endif

#endif
