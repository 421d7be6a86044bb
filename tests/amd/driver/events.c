// The events that stand for the GPU's interrupts.
#include "driver.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct {
    bool exists, signalled, resets_itself;
} events[KFD_SIGNAL_EVENT_LIMIT];

int event_create(struct kfd_ioctl_create_event_args *request) {
    pthread_mutex_lock(&lock);
    uint32_t id = 1;
    while (id < KFD_SIGNAL_EVENT_LIMIT && events[id].exists) id++;
    if (id < KFD_SIGNAL_EVENT_LIMIT) {
        events[id].exists = true;
        events[id].signalled = false;
        events[id].resets_itself = request->auto_reset;
    }
    pthread_mutex_unlock(&lock);
    request->event_id = request->event_slot_index = request->event_trigger_data = id;
    request->event_page_offset = 1 << 16;
    return id < KFD_SIGNAL_EVENT_LIMIT ? 0 : ENOSPC;
}

int event_destroy(uint32_t id) {
    if (id >= KFD_SIGNAL_EVENT_LIMIT) return EINVAL;
    pthread_mutex_lock(&lock);
    events[id].exists = false;
    pthread_mutex_unlock(&lock);
    return 0;
}

int event_set(uint32_t id, bool signalled) {
    if (id >= KFD_SIGNAL_EVENT_LIMIT) return EINVAL;
    pthread_mutex_lock(&lock);
    events[id].signalled = signalled;
    pthread_mutex_unlock(&lock);
    pthread_cond_broadcast(&changed);
    return 0;
}

static bool take_signalled(const struct kfd_ioctl_wait_events_args *request) {
    const struct kfd_event_data *awaited = (const void *)request->events_ptr;
    uint32_t signalled = 0;
    for (uint32_t i = 0; i < request->num_events; i++)
        signalled += events[awaited[i].event_id % KFD_SIGNAL_EVENT_LIMIT].signalled;
    if (signalled < (request->wait_for_all ? request->num_events : 1)) return false;
    for (uint32_t i = 0; i < request->num_events; i++) {
        uint32_t id = awaited[i].event_id % KFD_SIGNAL_EVENT_LIMIT;
        if (events[id].resets_itself) events[id].signalled = false;
    }
    return true;
}

int events_wait(struct kfd_ioctl_wait_events_args *request) {
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    uint64_t nanoseconds = deadline.tv_nsec + request->timeout * 1000000ull;
    deadline.tv_sec += nanoseconds / 1000000000;
    deadline.tv_nsec = nanoseconds % 1000000000;
    bool done;
    pthread_mutex_lock(&lock);
    while (!(done = take_signalled(request)) &&
           pthread_cond_clockwait(&changed, &lock, CLOCK_MONOTONIC, &deadline) == 0) {
    }
    pthread_mutex_unlock(&lock);
    request->wait_result = done ? KFD_IOC_WAIT_RESULT_COMPLETE : KFD_IOC_WAIT_RESULT_TIMEOUT;
    return 0;
}
