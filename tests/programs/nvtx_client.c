// Uses NVIDIA's own NVTX header, which finds a tool through the environment and needs no GPU.

#include <nvtx3/nvToolsExt.h>

#include "device.h"

static nvtxEventAttributes_t attributes(nvtxMessageType_t type, nvtxMessageValue_t message) {
    return (nvtxEventAttributes_t){.version = NVTX_VERSION,
                                   .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .messageType = type,
                                   .message = message};
}

// NVTX lets a tool answer that it keeps no count, as it does itself when there is no tool.
static bool is_level(int result, int level) {
    return result == level || result == NVTX_NO_PUSH_POP_TRACKING;
}

static void use_default_domain(void) {
    nvtxEventAttributes_t extended =
        attributes(NVTX_MESSAGE_TYPE_ASCII, (nvtxMessageValue_t){.ascii = "extended"});
    nvtxMarkA("mark");
    nvtxMarkW(L"wide mark \u00e9\U0001F600");
    EXPECT(is_level(nvtxRangePushA("outer"), 0));
    EXPECT(is_level(nvtxRangePushW(L"wide \u4e16\u754c"), 1));
    EXPECT(is_level(nvtxRangePushEx(&extended), 2));
    for (int level = 2; level >= 0; level--) EXPECT(is_level(nvtxRangePop(), level));
    EXPECT(nvtxRangePop() < 0);
    nvtxRangeEnd(nvtxRangeStartA("started"));
}

// The ranges of two domains cross, which only a stack for each domain gets right.
static void use_own_domain(cl_command_queue queue, cl_kernel kernel) {
    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    nvtxMessageValue_t handle = {.registered = nvtxDomainRegisterStringA(domain, "registered")};
    nvtxEventAttributes_t registered = attributes(NVTX_MESSAGE_TYPE_REGISTERED, handle);
    nvtxEventAttributes_t wide =
        attributes(NVTX_MESSAGE_TYPE_UNICODE, (nvtxMessageValue_t){.unicode = L"in domain"});

    nvtxRangePushA("crossing");
    EXPECT(is_level(nvtxDomainRangePushEx(domain, &registered), 0));
    launch_one(queue, kernel, NULL, NULL);
    nvtxRangePop();
    launch_one(queue, kernel, NULL, NULL);
    EXPECT(is_level(nvtxDomainRangePop(domain), 0));
    launch_one(queue, kernel, NULL, NULL);

    nvtxDomainMarkEx(domain, &wide);
    nvtxDomainRangeEnd(domain, nvtxDomainRangeStartEx(domain, &wide));
    nvtxDomainDestroy(domain);
}

int main(void) {
    struct device device = open_device();
    cl_command_queue queue = make_queue(device, 0);
    use_default_domain();
    use_own_domain(queue, CREATE(clCreateKernel, build_program(device, "kernel void work(void) {}"), "work"));
    CHECK(clFinish(queue));
    return 0;
}
