// Checks what ROC-TX returns and what it tells its hook, which must not depend on being recorded.

#include <pthread.h>
#include <roctracer/roctx.h>
#include <stdint.h>
#include <string.h>

#include "expect.h"

enum { ROCTX_DOMAIN = 6 };
enum operation { MARK, PUSH, POP, START, STOP };

struct hook_data {
    const char *message;
    uint64_t id;
};

// Exported, but in no header.
void roctxRegisterTracerCallback(int (*hook)(uint32_t domain, uint32_t operation, void *data));

static struct hook_data last_data;
static uint32_t last_operation;
static int hook_calls;

static int hook(uint32_t domain, uint32_t operation, void *data) {
    EXPECT(domain == ROCTX_DOMAIN);
    last_operation = operation;
    last_data = *(struct hook_data *)data;
    hook_calls++;
    return -1;
}

static bool heard_once(enum operation operation, const char *message, uint64_t id) {
    bool once = hook_calls == 1;
    hook_calls = 0;
    return once && last_operation == operation && last_data.message == message && last_data.id == id;
}

static void *on_another_thread(void *unused) {
    EXPECT(roctxRangePush("other thread") == 0);
    EXPECT(roctxRangePop() == 0);
    EXPECT(roctxRangeStart("second") == 2);
    roctxRangeStop(1);
    return unused;
}

static void check_levels_and_ids(void) {
    EXPECT(roctxRangePop() == -1);
    EXPECT(roctxRangePush("outer") == 0);
    EXPECT(roctxRangeStart("first") == 1);
    EXPECT(roctxRangePush("inner") == 1);
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, on_another_thread, NULL) == 0 && pthread_join(thread, NULL) == 0);
    EXPECT(roctxRangePop() == 1);
    EXPECT(roctxRangePop() == 0);
    EXPECT(roctxRangePop() == -1);

    const uint64_t ids[] = {2, 2, 0, 12345, UINT64_MAX};
    for (size_t i = 0; i < sizeof ids / sizeof *ids; i++) roctxRangeStop(ids[i]);

    for (int level = 0; level < 1000; level++) EXPECT(roctxRangePush("deep") == level);
    for (int level = 999; level >= 0; level--) EXPECT(roctxRangePop() == level);
}

static void check_hook(void) {
    const char *message = "hooked";
    roctxRegisterTracerCallback(hook);
    roctxMark(message);
    EXPECT(heard_once(MARK, message, 0));
    EXPECT(roctxRangePush(message) == 0 && heard_once(PUSH, message, 0));
    EXPECT(roctxRangePop() == 0 && heard_once(POP, NULL, 0));
    EXPECT(roctxRangePop() == -1 && heard_once(POP, NULL, 0));
    EXPECT(roctxRangeStart(message) == 3 && heard_once(START, message, 3));
    roctxRangeStop(3);
    EXPECT(heard_once(STOP, NULL, 3));

    roctxRegisterTracerCallback(NULL);
    roctxMark("unhooked");
    EXPECT(hook_calls == 0);
}

int main(void) {
    EXPECT(roctx_version_major() == 4 && roctx_version_minor() == 1);
    check_levels_and_ids();
    check_hook();
    return 0;
}
