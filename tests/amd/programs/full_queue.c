// `full_queue LIVES COUNT` starts and stops HSA that many times. In each life it sends COUNT dispatches, which
// share one signal, through the smallest queue.
#include <hsa/hsa.h>
#include <stdlib.h>
#include <unistd.h>

#define CHECK(call) ((call) == HSA_STATUS_SUCCESS ? (void)0 : exit(1))

static hsa_status_t keep_gpu(hsa_agent_t agent, void *gpu) {
    hsa_device_type_t type;
    CHECK(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
    if (type == HSA_DEVICE_TYPE_GPU) *(hsa_agent_t *)gpu = agent;
    return HSA_STATUS_SUCCESS;
}

static void dispatch(hsa_queue_t *queue, hsa_signal_t signal) {
    uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
    while (index - hsa_queue_load_read_index_scacquire(queue) >= queue->size) usleep(10);
    hsa_kernel_dispatch_packet_t *packet = queue->base_address;
    packet += index % queue->size;
    packet->workgroup_size_x = packet->grid_size_x = 1;
    packet->completion_signal = signal;
    __atomic_store_n(&packet->header, HSA_PACKET_TYPE_KERNEL_DISPATCH, __ATOMIC_RELEASE);
    hsa_signal_store_screlease(queue->doorbell_signal, index);
}

int main(int count, char **words) {
    int dispatches = atoi(words[2]);
    for (int lives = atoi(words[1]); lives > 0; lives--) {
        hsa_agent_t gpu;
        hsa_queue_t *queue;
        hsa_signal_t signal;
        CHECK(hsa_init());
        CHECK(hsa_iterate_agents(keep_gpu, &gpu));
        CHECK(hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_MULTI, NULL, NULL, 0, 0, &queue));
        CHECK(hsa_signal_create(dispatches, 0, NULL, &signal));
        for (int i = 0; i < dispatches; i++) dispatch(queue, signal);
        while (hsa_signal_wait_scacquire(signal, HSA_SIGNAL_CONDITION_EQ, 0, -1, HSA_WAIT_STATE_BLOCKED)) {
        }
        CHECK(hsa_signal_destroy(signal));
        CHECK(hsa_queue_destroy(queue));
        CHECK(hsa_shut_down());
    }
}
