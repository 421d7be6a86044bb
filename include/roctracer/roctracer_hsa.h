/* The operations of the three HSA domains, and what their callbacks receive.
 *
 * Where HSA's headers are missing, this still gives every id, and hsa_api_data_t without its arguments.
 * ROCTRACER_HSA_HEADERS tells which, as 1 or 0. Define it yourself to choose.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */
#ifndef ROCTRACER_HSA_H_
#define ROCTRACER_HSA_H_

#include "hsa_prof_str.h"
#include "roctracer.h"

enum hsa_op_id_t {
    HSA_OP_ID_DISPATCH = 0,
    HSA_OP_ID_COPY = 1,
    HSA_OP_ID_BARRIER = 2,
    HSA_OP_ID_RESERVED1 = 3, /* PC samples. */
    HSA_OP_ID_NUMBER
};

enum hsa_evt_id_t {
    HSA_EVT_ID_ALLOCATE = 0,
    HSA_EVT_ID_DEVICE = 1,
    HSA_EVT_ID_MEMCOPY = 2,
    HSA_EVT_ID_SUBMIT = 3,
    HSA_EVT_ID_KSYMBOL = 4,
    HSA_EVT_ID_CODEOBJ = 5,
    HSA_EVT_ID_NUMBER
};

/* The member to read is the one named after the event. */
__extension__ typedef struct hsa_evt_data_t {
    union {
        struct {
            const void *ptr;
            size_t size; /* 0 when the memory is freed. */
            hsa_amd_segment_t segment;
            hsa_amd_memory_pool_global_flag_t global_flag;
            int is_code;
        } allocate;

        struct { /* An agent is given access to memory. */
            hsa_device_type_t type;
            uint32_t id;
            hsa_agent_t agent;
            const void *ptr;
        } device;

        struct {
            const void *dst;
            const void *src;
            size_t size;
        } memcopy;

        struct {
            const void *packet;
            const char *kernel_name;
            hsa_queue_t *queue;
            uint32_t device_type;
            uint32_t device_id;
        } submit;

        struct {
            uint64_t object;
            const char *name;
            uint32_t name_length;
            int unload;
        } ksymbol;

        struct {
            uint32_t storage_type;
            int storage_file;
            uint64_t memory_base;
            uint64_t memory_size;
            uint64_t load_base;
            uint64_t load_size;
            uint64_t load_delta;
            uint32_t uri_length;
            const char *uri;
            int unload;
        } codeobj;
    };
} hsa_evt_data_t;

#endif
