// departures HOW: leaves in a way that takes assembly or an unwinder. It first prints its glibc's version.

#define _GNU_SOURCE

#include <gnu/libc-version.h>
#include <pthread.h>
#include <roctracer/roctracer.h>
#include <roctracer/roctx.h>
#include <string.h>
#include <unistd.h>

#include "expect.h"

// More than either processor passes in registers.
#define ARGUMENTS "sh", "-c", "echo $0 $* $GIVEN", "1", "2", "3", "4", "5", "6", "7", "8", NULL

static void leave(char **memory, size_t bytes, void *result) { pthread_exit(result); }

static void *open_pool(void *result) {
    roctracer_open_pool(&(roctracer_properties_t){.buffer_size = 4096, .alloc_fun = leave, .alloc_arg = result});
    return NULL;
}

int main(int count, char **arguments) {
    EXPECT(count == 2);
    puts(gnu_get_libc_version());
    fflush(stdout);
    EXPECT(execl("/nonexistent", ARGUMENTS) == -1);
    roctxRangePush("last");
    roctxRangePop();

    char *environment[] = {"GIVEN=9", NULL};
    if (strcmp(arguments[1], "execl") == 0) execl("/bin/sh", ARGUMENTS);
    if (strcmp(arguments[1], "execlp") == 0) execlp("sh", ARGUMENTS);
    if (strcmp(arguments[1], "execle") == 0) execle("/bin/sh", ARGUMENTS, environment);
    if (strcmp(arguments[1], "pthread_exit") == 0) {
        pthread_t thread;
        void *result;
        EXPECT(pthread_create(&thread, NULL, open_pool, &count) == 0);
        EXPECT(pthread_join(thread, &result) == 0 && result == &count);
    }
    _exit(0);
}
