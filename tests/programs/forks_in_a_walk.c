// Forks while another thread walks the loader's list, as an unwinder does. The child leaves through `exit`.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "expect.h"

static pthread_barrier_t step;

static int hold_the_list(struct dl_phdr_info *info, size_t size, void *data) {
    (void)info, (void)size, (void)data;
    pthread_barrier_wait(&step);
    pthread_barrier_wait(&step);
    return 1;
}

static void *walk(void *data) {
    dl_iterate_phdr(hold_the_list, data);
    return NULL;
}

// It first opens the library that it is given. The parent skips exit handlers, so only the child tells of it.
int main(int count, char **words) {
    pthread_t walker;
    int status;
    static void *library;
    EXPECT(count == 2 && (library = dlopen(words[1], RTLD_LAZY)));
    pthread_barrier_init(&step, NULL, 2);
    EXPECT(pthread_create(&walker, NULL, walk, NULL) == 0);
    pthread_barrier_wait(&step);
    if (fork() == 0) {
        alarm(60);
        exit(0);
    }
    pthread_barrier_wait(&step);
    EXPECT(wait(&status) > 0 && status == 0);
    _exit(0);
}
