// A loop of 12 steps with one fault planted in it, or none.
//
//     planted healthy            launches far ahead of the device, and waits once
//     planted sleepy             sleeps in the range "load batch" before each launch
//     planted synchronising      waits for each kernel before host work that could have run beside it
//     planted hiccup             one step does twenty times the work
//     planted serving            prefill and decode steps, with no ranges
//     planted rank FILE RANKS MILLISECONDS   meets the others through FILE, after a sleep

#include <fcntl.h>
#include <roctracer/roctx.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "../programs/device.h"

enum { STEPS = 12, SLOW_STEP = 7, PAGE = 4096, LIFETIME_SECONDS = 100 };

static const char *SOURCE =
    "#define KERNEL(name) kernel void name(volatile global uint *shared, uint amount)\n"
    "#define BURN uint x = amount; while (amount--) x = (x ^ x >> 7) * 2654435761u + 1; shared[1] = x;\n"
    "KERNEL(forward) { BURN }\n"
    "KERNEL(prefill) { BURN }\n"
    "KERNEL(decode) { BURN }\n"
    "KERNEL(sample) { BURN }\n"
    "KERNEL(ncclKernel_AllReduce) { atomic_inc(shared); while (shared[0] < amount) {} }\n";

// Some 20 ms, which is long beside the delays of a busy machine.
static const cl_uint WORK = 12000000;

static cl_command_queue queue;
static cl_program program;
static cl_mem shared;

static void launch(const char *name, cl_uint amount) {
    cl_kernel kernel = CREATE(clCreateKernel, program, name);
    CHECK(clSetKernelArg(kernel, 0, sizeof shared, &shared));
    CHECK(clSetKernelArg(kernel, 1, sizeof amount, &amount));
    launch_one(queue, kernel, NULL, NULL);
    CHECK(clFlush(queue));
    CHECK(clReleaseKernel(kernel));
}

static void sleep_in(const char *range, long milliseconds) {
    roctxRangePush(range);
    struct timespec left = {milliseconds / 1000, milliseconds % 1000 * 1000000};
    while (nanosleep(&left, &left) != 0) {}
    roctxRangePop();
}

static long milliseconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

// A CPU device works on this very memory, so the ranks' kernels see each other's writes.
static void *map_shared(const char *path) {
    int file = path ? open(path, O_RDWR | O_CREAT, 0600) : -1;
    EXPECT(!path || ftruncate(file, PAGE) == 0);
    void *memory = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | (path ? 0 : MAP_ANONYMOUS), file, 0);
    EXPECT(memory != MAP_FAILED);
    return memory;
}

static void run_step(int step, char **arguments) {
#define IS(text) (strcmp(arguments[1], text) == 0)
    if (IS("healthy")) {
        launch("forward", WORK);
    } else if (IS("sleepy")) {
        sleep_in("load batch", 30);
        launch("forward", WORK / 100);
    } else if (IS("synchronising")) {
        long began = milliseconds_now();
        launch("forward", WORK);
        roctxRangePush("log loss");
        CHECK(clFinish(queue));
        roctxRangePop();
        // In proportion, so that the kernel would have hidden it on a machine of any speed.
        sleep_in("prepare", (milliseconds_now() - began) / 2);
    } else if (IS("hiccup")) {
        launch("forward", step == SLOW_STEP ? WORK * 10 : WORK / 2);
        CHECK(clFinish(queue));
    } else if (IS("rank")) {
        sleep_in("load batch", atol(arguments[4]));
        launch("ncclKernel_AllReduce", (step + 1) * atoi(arguments[3]));
        CHECK(clFinish(queue));
    } else {
        expect(false, arguments[1], __FILE__, __LINE__);
    }
}

static void serve(void) {
    for (int step = 0; step < 2 * STEPS; step++) {
        bool is_prefill = step % 8 == 0;
        cl_uint amount = WORK / (is_prefill ? 4 : 400);
        for (int layer = 0; layer < 3; layer++) launch(is_prefill ? "prefill" : "decode", amount);
        launch("sample", 1);
        CHECK(clFinish(queue));
    }
}

int main(int count, char **arguments) {
    alarm(LIFETIME_SECONDS);
    EXPECT(count == 2 || count == 5);
    struct device device = open_device();
    queue = make_queue(device, 0);
    program = build_program(device, SOURCE);
    shared = CREATE(clCreateBuffer, device.context, CL_MEM_USE_HOST_PTR, PAGE, map_shared(arguments[2]));
    if (IS("serving")) {
        serve();
        return 0;
    }
    for (int step = 0; step < STEPS; step++) {
        char name[32];
        snprintf(name, sizeof name, "iteration %d", step);
        roctxRangePush(name);
        run_step(step, arguments);
        roctxRangePop();
    }
    CHECK(clFinish(queue));
    return 0;
}
