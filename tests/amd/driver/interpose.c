// The functions of libc and libdrm through which the runtimes reach the driver.
#undef _FORTIFY_SOURCE
#include "driver.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/syscall.h>

#define EXPORT __attribute__((visibility("default")))
#define ALIAS(name, original) \
    EXPORT __typeof__(original) name __attribute__((alias(#original), copy(original)))
#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

// TOPOLOGY, which the build defines, is a folder that takes the place of this one.
static const char SYSTEM_TOPOLOGY[] = "/sys/devices/virtual/kfd/kfd/topology";

static const char *redirected(const char *path, char room[PATH_MAX]) {
    if (strncmp(path, SYSTEM_TOPOLOGY, strlen(SYSTEM_TOPOLOGY)) != 0) return path;
    snprintf(room, PATH_MAX, "%s%s", TOPOLOGY, path + strlen(SYSTEM_TOPOLOGY));
    return room;
}

EXPORT int open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, int) : 0;
    va_end(rest);
    if (strcmp(path, "/dev/kfd") == 0 || strcmp(path, "/dev/dri/renderD128") == 0) return device_open();
    return openat(AT_FDCWD, redirected(path, (char[PATH_MAX]){0}), flags, mode);
}

EXPORT int __open_2(const char *path, int flags) { return open(path, flags); }

EXPORT FILE *fopen(const char *path, const char *mode) {
    return NEXT(fopen)(redirected(path, (char[PATH_MAX]){0}), mode);
}

EXPORT DIR *opendir(const char *path) {
    DIR *folder = NEXT(opendir)(redirected(path, (char[PATH_MAX]){0}));
    return folder;
}

EXPORT void *mmap(void *address, size_t size, int access, int flags, int descriptor, off_t offset) {
    // The threads that play the GPU use the program's own mappings.
    if (is_device(descriptor)) access = PROT_READ | PROT_WRITE;
    void *mapped = (void *)syscall(SYS_mmap, address, size, access, flags, descriptor, offset);
    return mapped;
}

EXPORT int ioctl(int descriptor, unsigned long request, void *argument) {
    if (_IOC_TYPE(request) != AMDKFD_IOCTL_BASE || !is_device(descriptor))
        return syscall(SYS_ioctl, descriptor, request, argument);
    int error = device_request(_IOC_NR(request), argument);
    if (error) errno = error;
    return error ? -1 : 0;
}

ALIAS(open64, open);
ALIAS(__open64_2, __open_2);
ALIAS(fopen64, fopen);
ALIAS(mmap64, mmap);

EXPORT int drmOpenRender(int minor) { return device_open(); }

EXPORT int drmClose(int descriptor) { return close(descriptor); }

// A device's handle is its descriptor.
EXPORT int amdgpu_device_initialize(int descriptor, uint32_t *major, uint32_t *minor, intptr_t *device) {
    *major = 3;
    *minor = 50;
    *device = device_open();
    return 0;
}

EXPORT int amdgpu_device_deinitialize(intptr_t device) { return close(device); }

EXPORT int amdgpu_device_get_fd(intptr_t device) { return device; }

EXPORT const char *amdgpu_get_marketing_name(intptr_t device) { return "Stand-in GPU"; }

EXPORT int amdgpu_query_gpu_info(intptr_t device, uint32_t *info) {
    enum { FAMILY = 12 / sizeof *info, COUNTER_KILOHERTZ = 72 / sizeof *info, VEGA = 141 };
    memset(info, 0, COUNTER_KILOHERTZ * sizeof *info);
    info[FAMILY] = VEGA;
    info[COUNTER_KILOHERTZ] = 1000000 / GPU_TICK_NS;
    return 0;
}
