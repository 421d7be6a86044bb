// `hsa_work LIVES` starts HSA that many times, and each time makes one timed copy and one dispatch.
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) ((condition) ? (void)0 : (fprintf(stderr, "failed: %s\n", #condition), exit(1)))
#define CHECK(call) EXPECT((call) == HSA_STATUS_SUCCESS)

enum { BYTES = 1 << 20 };

static hsa_status_t sort_agent(hsa_agent_t agent, void *agents) {
    hsa_device_type_t type;
    CHECK(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
    ((hsa_agent_t *)agents)[type == HSA_DEVICE_TYPE_GPU] = agent;
    return HSA_STATUS_SUCCESS;
}

static hsa_status_t take_first(hsa_amd_memory_pool_t pool, void *result) {
    *(hsa_amd_memory_pool_t *)result = pool;
    return HSA_STATUS_INFO_BREAK;
}

static char *allocate(hsa_agent_t agent) {
    hsa_amd_memory_pool_t pool;
    void *memory;
    hsa_amd_agent_iterate_memory_pools(agent, take_first, &pool);
    CHECK(hsa_amd_memory_pool_allocate(pool, BYTES, 0, &memory));
    return memory;
}

static void await(hsa_signal_t signal) {
    while (hsa_signal_wait_scacquire(signal, HSA_SIGNAL_CONDITION_LT, 1, UINT64_MAX, HSA_WAIT_STATE_BLOCKED))
        continue;
}

static void copy(hsa_agent_t cpu, hsa_agent_t gpu, hsa_signal_t done) {
    char *source = allocate(cpu), *target = allocate(gpu);
    memset(source, 42, BYTES);
    CHECK(hsa_amd_agents_allow_access(1, &gpu, NULL, source));
    CHECK(hsa_amd_profiling_async_copy_enable(true));
    CHECK(hsa_amd_memory_async_copy(target, gpu, source, cpu, BYTES, 0, NULL, done));
    await(done);
    EXPECT(target[BYTES - 1] == 42);
    hsa_amd_profiling_async_copy_time_t time;
    CHECK(hsa_amd_profiling_get_async_copy_time(done, &time));
    EXPECT(time.start != 0 && time.start < time.end);
    CHECK(hsa_memory_copy(source, source + 64, 64));
    CHECK(hsa_amd_memory_pool_free(source));
    CHECK(hsa_amd_memory_pool_free(target));
}

// The driver's stand-in runs no code, so the packet needs none.
static void dispatch(hsa_agent_t gpu, hsa_signal_t done) {
    hsa_queue_t *queue;
    CHECK(hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_MULTI, NULL, NULL, UINT32_MAX, UINT32_MAX, &queue));
    uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
    ((hsa_kernel_dispatch_packet_t *)queue->base_address)[index] = (hsa_kernel_dispatch_packet_t){
        .header = HSA_PACKET_TYPE_KERNEL_DISPATCH, .workgroup_size_x = 64, .grid_size_x = 64,
        .completion_signal = done};
    hsa_signal_store_screlease(done, 1);
    hsa_signal_store_screlease(queue->doorbell_signal, index);
    await(done);
    CHECK(hsa_queue_destroy(queue));
}

int main(int count, char **words) {
    for (int lives = atoi(words[1]); lives > 0; lives--) {
        hsa_agent_t agents[2];
        hsa_signal_t done;
        CHECK(hsa_init());
        CHECK(hsa_iterate_agents(sort_agent, agents));
        CHECK(hsa_signal_create(1, 0, NULL, &done));
        copy(agents[0], agents[1], done);
        dispatch(agents[1], done);
        CHECK(hsa_signal_destroy(done));
        CHECK(hsa_shut_down());
    }
}
