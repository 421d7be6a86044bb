// The driver's ioctls. They are told apart by number alone, since their structures grow between versions.
#include "driver.h"

#define REQUEST(name) _IOC_NR(AMDKFD_IOC_##name)
// Newer than some of the kernel headers that this builds with.
enum { AVAILABLE_MEMORY = 0x23, RUNTIME_ENABLE = 0x25 };

static int describe_apertures(struct kfd_ioctl_get_process_apertures_new_args *request) {
    struct kfd_process_device_apertures *apertures = (void *)request->kfd_process_device_apertures_ptr;
    if (request->num_of_nodes)
        *apertures = (struct kfd_process_device_apertures){.lds_base = 1ull << 48,
                                                           .lds_limit = (1ull << 48) + UINT32_MAX,
                                                           .scratch_base = 2ull << 48,
                                                           .scratch_limit = (2ull << 48) + UINT32_MAX,
                                                           .gpuvm_base = 0x10000,
                                                           .gpuvm_limit = (1ull << 47) - 1,
                                                           .gpu_id = GPU_ID};
    request->num_of_nodes = 1;
    return 0;
}

static int read_clocks(struct kfd_ioctl_get_clock_counters_args *request) {
    request->cpu_clock_counter = request->system_clock_counter = system_ns();
    request->gpu_clock_counter = gpu_ticks_at(request->system_clock_counter);
    request->system_clock_freq = 1000000000;
    return 0;
}

int device_request(unsigned number, void *argument) {
    switch (number) {
    case REQUEST(GET_VERSION):
        *(struct kfd_ioctl_get_version_args *)argument = (struct kfd_ioctl_get_version_args){1, 13};
        return 0;
    case REQUEST(GET_CLOCK_COUNTERS):
        return read_clocks(argument);
    case REQUEST(GET_PROCESS_APERTURES_NEW):
        return describe_apertures(argument);
    case REQUEST(ALLOC_MEMORY_OF_GPU):
        return memory_allocate(argument);
    case REQUEST(FREE_MEMORY_OF_GPU):
        return memory_free(*(uint64_t *)argument);
    case REQUEST(MAP_MEMORY_TO_GPU):
    case REQUEST(UNMAP_MEMORY_FROM_GPU): {
        struct kfd_ioctl_map_memory_to_gpu_args *request = argument;
        request->n_success = request->n_devices;
        return 0;
    }
    case REQUEST(CREATE_EVENT):
        return event_create(argument);
    case REQUEST(DESTROY_EVENT):
        return event_destroy(*(uint32_t *)argument);
    case REQUEST(SET_EVENT):
    case REQUEST(RESET_EVENT):
        return event_set(*(uint32_t *)argument, number == REQUEST(SET_EVENT));
    case REQUEST(WAIT_EVENTS):
        return events_wait(argument);
    case REQUEST(CREATE_QUEUE):
        return queue_create(argument);
    case REQUEST(DESTROY_QUEUE):
        return queue_destroy(*(uint32_t *)argument);
    case REQUEST(SET_XNACK_MODE):
        *(int32_t *)argument = 0;
        return 0;
    case AVAILABLE_MEMORY:
        *(uint64_t *)argument = VRAM_BYTES;
        return 0;
    case REQUEST(ACQUIRE_VM):
    case REQUEST(SET_MEMORY_POLICY):
    case REQUEST(SET_SCRATCH_BACKING_VA):
    case REQUEST(SET_TRAP_HANDLER):
    case REQUEST(UPDATE_QUEUE):
    case REQUEST(SET_CU_MASK):
    case REQUEST(GET_TILE_CONFIG):
    case RUNTIME_ENABLE:
        return 0;
    default:
        return EINVAL;
    }
}
