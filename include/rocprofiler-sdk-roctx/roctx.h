/* The newer ROC-TX: marks and ranges, with pausing and naming. Link with -lrocprofiler-sdk-roctx.
 * Its marks and ranges behave as those of <roctracer/roctx.h>, and reach the same listeners.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */
#ifndef ROCPROFILER_SDK_ROCTX_H_
#define ROCPROFILER_SDK_ROCTX_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct hsa_agent_s;
struct ihipStream_t;

typedef uint64_t roctx_range_id_t;
typedef uint64_t roctx_thread_id_t;

/* Marks an instant. */
void roctxMarkA(const char *message);

/* Open and close a range on this thread. Both give its level; with none open, popping gives -1. */
int roctxRangePushA(const char *message);
int roctxRangePop(void);

/* Open and close a range that may end on another thread. */
roctx_range_id_t roctxRangeStartA(const char *message);
void roctxRangeStop(roctx_range_id_t id);

#define roctxMark(message) roctxMarkA(message)
#define roctxRangePush(message) roctxRangePushA(message)
#define roctxRangeStart(message) roctxRangeStartA(message)

/* The functions below give 0 on success, and when nothing is recording. */

/* Ask a recording to stop and to go on. Thread 0 is the whole process. Asking twice is no error. */
int roctxProfilerPause(roctx_thread_id_t thread);
int roctxProfilerResume(roctx_thread_id_t thread);

/* Stores the kernel's id of this thread. */
int roctxGetThreadId(roctx_thread_id_t *thread);

/* Labels for the recording. The thread itself keeps its name. */
int roctxNameOsThread(const char *name);
int roctxNameHipDevice(const char *name, int device);
int roctxNameHipStream(const char *name, const struct ihipStream_t *stream);
int roctxNameHsaAgent(const char *name, const struct hsa_agent_s *agent);

#ifdef __cplusplus
}
#endif

#endif
