// Somebody else's plugin: C++ with static objects, built on AMD's headers. It prints what it was given.
// PLUGIN_FAULT is "refuse" (to start), "fail" (each write) or "stall" (in the first write).

#include <roctracer_hip.h>
#include <roctracer_plugin.h>
#include <roctracer_roctx.h>
#include <unistd.h>

#include <atomic>
#include <iostream>
#include <sstream>
#include <string>

namespace {

struct Log : std::ostringstream {
    ~Log() override { std::cout << str() << "destroyed" << std::endl; }
} written;

const std::string fault = getenv("PLUGIN_FAULT") ? getenv("PLUGIN_FAULT") : "";
std::atomic<bool> inside;

struct Alone {
    Alone() {
        if (inside.exchange(true)) abort();
    }
    ~Alone() { inside = false; }
};

}  // namespace

int roctracer_plugin_initialize(uint32_t major, uint32_t minor) {
    written << "initialize " << major << '.' << minor << '\n';
    return fault == "refuse" ? -1 : 0;
}

void roctracer_plugin_finalize() { written << "finalize\n"; }

int roctracer_plugin_write_callback_record(const roctracer_record_t *record, const void *data) {
    Alone alone;
    while (fault == "stall") pause();
    roctxMark("the plugin's own");
    if (record->process_id != static_cast<uint32_t>(getpid()) || record->begin_ns == 0) abort();
    if (record->domain == ACTIVITY_DOMAIN_ROCTX) {
        const char *message = static_cast<const roctx_api_data_t *>(data)->args.message;
        written << "roctx " << (message ? message : "NULL") << '\n';
    } else {
        const hip_api_data_t call = *static_cast<const hip_api_data_t *>(data);
        written << hip_api_name(record->op);
        if (record->op == HIP_API_ID_hipMalloc) written << (call.args.hipMalloc.ptr__val ? " filled" : " empty");
        if (record->kernel_name) written << ' ' << record->kernel_name;
        written << '\n';
    }
    return fault == "fail" ? -1 : 0;
}

int roctracer_plugin_write_activity_records(const roctracer_record_t *begin, const roctracer_record_t *end) {
    Alone alone;
    for (; begin < end; roctracer_next_record(begin, &begin))
        if (begin->op == HIP_OP_ID_DISPATCH) written << "dispatch " << begin->kernel_name << '\n';
    return 0;
}
