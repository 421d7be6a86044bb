// opencl_twins SCENE [ARGUMENT...]: OpenCL work for the example's client, which is linked in.

#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "../../programs/device.h"

void start_tracing(void), flush_records(void), stop_tracing(void);

enum { THREADS = 4, LAUNCHES = 500 };

static struct device device;
static cl_program program;

static cl_kernel make_kernel(void) { return CREATE(clCreateKernel, program, "work"); }

static void memory(cl_command_queue queue) {
    cl_mem first = CREATE(clCreateBuffer, device.context, 0, 4096, NULL);
    cl_mem second = CREATE(clCreateBuffer, device.context, 0, 4096, NULL);
    static char host[64];
    const cl_uchar byte = 7;
    const cl_ulong wide = 7;
    CHECK(clEnqueueFillBuffer(queue, first, &byte, 1, 16, 1024, 0, NULL, NULL));
    CHECK(clEnqueueFillBuffer(queue, first, &wide, 8, 0, 512, 0, NULL, NULL));
    CHECK(clEnqueueCopyBuffer(queue, first, second, 32, 48, 256, 0, NULL, NULL));
    cl_event read;
    CHECK(clEnqueueReadBuffer(queue, second, CL_FALSE, 0, sizeof host, host, 0, NULL, &read));
    CHECK(clWaitForEvents(1, &read));
    void *mapped = CREATE(clEnqueueMapBuffer, queue, first, CL_TRUE, CL_MAP_READ, 0, 64, 0, NULL, NULL);
    CHECK(clEnqueueUnmapMemObject(queue, first, mapped, 0, NULL, NULL));
    EXPECT(clEnqueueNDRangeKernel(queue, make_kernel(), 9, NULL, NULL, NULL, 0, NULL, NULL) != CL_SUCCESS);
    CHECK(clFinish(queue));
}

// The program never waits in a way that the layer sees, so only a flush can deliver the work.
static void flush(cl_command_queue queue) {
    cl_event gate = CREATE(clCreateUserEvent, device.context), done;
    cl_kernel kernel = make_kernel();
    launch_one(queue, kernel, NULL, &done);
    launch_one(queue, kernel, gate, NULL);
    CHECK(clFlush(queue));
    for (cl_int status = CL_QUEUED; status != CL_COMPLETE; usleep(100))
        CHECK(clGetEventInfo(done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    flush_records();
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(queue));
}

static void *launch_many(void *unused) {
    cl_command_queue queue = make_queue(device, 0);
    cl_kernel kernel = make_kernel();
    for (int launch = 1; launch <= LAUNCHES; launch++) {
        launch_one(queue, kernel, NULL, NULL);
        if (launch % 70 == 0) flush_records();
        if (launch % 100 == 0) CHECK(clFinish(queue));
    }
    return unused;
}

static void threads(void) {
    pthread_t each[THREADS];
    for (int place = 0; place < THREADS; place++) EXPECT(!pthread_create(&each[place], NULL, launch_many, NULL));
    for (int place = 0; place < THREADS; place++) EXPECT(!pthread_join(each[place], NULL));
}

int main(int count, char **arguments) {
    EXPECT(count > 1);
    if (!strcmp(arguments[1], "exec")) return execvp(arguments[2], &arguments[2]);
    device = open_device();
    program = build_program(device, "kernel void work(void) {}");
    // The queue is older than the client's interest.
    cl_command_queue queue = make_queue(device, 0);
    start_tracing();
    if (!strcmp(arguments[1], "memory")) memory(queue);
    if (!strcmp(arguments[1], "flush")) flush(queue);
    if (!strcmp(arguments[1], "threads")) threads();
    stop_tracing();
    return 0;
}
