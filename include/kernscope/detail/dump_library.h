// What dump.cuh and dump_opencl.h call in libkernscope-dump. The library knows no runtime: it owns an
// image of the buffer in host memory, and the headers copy between that and the device.

#ifndef KERNSCOPE_DETAIL_DUMP_LIBRARY_H
#define KERNSCOPE_DETAIL_DUMP_LIBRARY_H

#include <stddef.h>
#include <stdint.h>

#include "dump_buffer.h"

#ifdef __cplusplus
extern "C" {
#endif

// What one save found. Whatever is amiss has also been said on standard error.
typedef struct kernscope_dump_result {
    uint64_t saved;          // Records written to the file.
    uint64_t lost;           // Records that found no room in the buffer.
    uint64_t failed_asserts; // Those whose message arrived.
    uint32_t no_clock;       // 1 if timestamps were refused.
    uint32_t failed;         // 1 if the buffer could not be read, or the file not written.
} kernscope_dump_result;

typedef struct ksd_session ksd_session;

// Gives null, and the cause and cure in `error`, if the configuration or the folder is unusable.
ksd_session *ksd_open(uint32_t version, const char *config_file, size_t buffer_bytes, char *error,
                      size_t error_size);
// Page-aligned. It holds an empty buffer after ksd_open and after each ksd_save.
uint32_t *ksd_image(ksd_session *session);
// Gives the number of the launch that this thread makes next.
uint32_t ksd_next_launch(ksd_session *session);
// Writes the image's records. `failure` is null, or why the image could not be filled.
kernscope_dump_result ksd_save(ksd_session *session, const char *failure);
void ksd_close(ksd_session *session);

static inline size_t ksd_all_bytes(const uint32_t *image) {
    return 4 * ((size_t)KSD_RECORDS + image[KSD_CAPACITY]);
}

static inline size_t ksd_used_bytes(const uint32_t *image) {
    const uint32_t cursor = image[KSD_CURSOR];
    return cursor < image[KSD_CAPACITY] ? 4 * ((size_t)KSD_RECORDS + cursor) : ksd_all_bytes(image);
}

#ifdef __cplusplus
}
#endif

#endif
