// The device files and the GPU's memory, all in one sparse memfd.
#include "driver.h"

#include <fcntl.h>
#include <sys/stat.h>

struct allocation {
    uint64_t gpu_address, size, offset;
    // Pinned host memory, whose `offset` is its address on the host.
    bool is_pinned;
    struct allocation *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct allocation *allocations;
static uint64_t next_offset = 1 << 20;
static int backing = -1;
static struct stat identity;

static void create_backing(void) {
    int file = memfd_create("kfd-stand-in", MFD_CLOEXEC);
    if (file >= 0 && ftruncate(file, 2 * DOORBELL_OFFSET) == 0 && fstat(file, &identity) == 0) backing = file;
}

int device_open(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_backing);
    return fcntl(backing, F_DUPFD_CLOEXEC, 0);
}

bool is_device(int descriptor) {
    struct stat file;
    return backing >= 0 && descriptor >= 0 && fstat(descriptor, &file) == 0 &&
           file.st_dev == identity.st_dev && file.st_ino == identity.st_ino;
}

int memory_allocate(struct kfd_ioctl_alloc_memory_of_gpu_args *request) {
    bool is_vram = request->flags & KFD_IOC_ALLOC_MEM_FLAGS_VRAM;
    bool is_pinned = request->flags & KFD_IOC_ALLOC_MEM_FLAGS_USERPTR;
    if (is_vram && request->size > VRAM_BYTES) return ENOMEM;
    struct allocation *made = malloc(sizeof *made);
    if (!made) return ENOMEM;
    pthread_mutex_lock(&lock);
    if (!is_pinned) {
        request->mmap_offset = next_offset;
        next_offset += (request->size + 0xffff) & ~0xffffull;
    }
    *made =
        (struct allocation){request->va_addr, request->size, request->mmap_offset, is_pinned, allocations};
    allocations = made;
    pthread_mutex_unlock(&lock);
    request->handle = (uintptr_t)made;
    if (!is_vram || !request->va_addr) return 0;
    void *mapped = mmap((void *)request->va_addr, request->size, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_FIXED, backing, request->mmap_offset);
    // cppcheck-suppress memleak ; the runtime unmaps it
    return mapped == MAP_FAILED ? ENOMEM : 0;
}

int memory_free(uint64_t handle) {
    pthread_mutex_lock(&lock);
    struct allocation **link = &allocations;
    while (*link && (uintptr_t)*link != handle) link = &(*link)->next;
    struct allocation *found = *link;
    if (found) *link = found->next;
    pthread_mutex_unlock(&lock);
    if (!found) return EINVAL;
    if (!found->is_pinned)
        fallocate(backing, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, found->offset, found->size);
    free(found);
    return 0;
}

void *host_address(uint64_t gpu_address) {
    uint64_t address = gpu_address;
    pthread_mutex_lock(&lock);
    for (const struct allocation *each = allocations; each; each = each->next)
        if (each->is_pinned && gpu_address - each->gpu_address < each->size) {
            address = each->offset + (gpu_address - each->gpu_address);
            break;
        }
    pthread_mutex_unlock(&lock);
    return (void *)address;
}
