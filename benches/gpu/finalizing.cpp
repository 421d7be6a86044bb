// An injected library that records short windows for as long as the program runs, and ends each as
// $ENDING says. It shows what cuptiFinalize does to a program, with nothing of kernscope's in the way.
//
//   disable   only disables the activity
//   late      the same, but it leaves CUPTI alone until the program has run for 3 s
//   exit      then finalizes from the next driver call's exit callback, as NVIDIA recommends
//   idle      then finalizes from the exit callback of the next wait for the whole device
//   thread    then finalizes from this library's own thread
//
// After each window it rewrites $TALLY_FILE, so that the figures outlive a crash.
#include <cupti.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <set>
#include <string>
#include <thread>

namespace {

constexpr size_t BUFFER_BYTES = 1 << 20;
constexpr CUpti_ActivityKind KINDS[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                        CUPTI_ACTIVITY_KIND_MEMSET};
constexpr CUpti_CallbackId LAUNCHES[] = {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,
                                         CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch};

struct Tally {
    std::mutex lock;
    // The correlation ids of this window's launches that have no record yet.
    std::set<uint32_t> awaited;
    long windows = 0, launches = 0, unrecorded = 0, repeats = 0, restarts = 0, errors = 0;
    uint32_t latest_id = 0;
    double longest_start_ms = 0, longest_end_ms = 0;
};

// Never destroyed, since CUPTI may call back during exit.
Tally &tally = *new Tally;
const std::string &ending = *new std::string(std::getenv("ENDING"));
CUpti_SubscriberHandle subscriber;
std::atomic<bool> has_launched, recording, must_finalize, finalized, exiting, stopped;
thread_local bool is_captured;

void check(CUptiResult result) {
    if (result == CUPTI_SUCCESS) return;
    std::lock_guard<std::mutex> hold(tally.lock);
    if (!tally.errors++) std::fprintf(stderr, "CUPTI error %d\n", result);
}

template <typename Work> void time_longest(double &longest_ms, Work work) {
    const auto began = std::chrono::steady_clock::now();
    work();
    const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - began;
    longest_ms = std::max(longest_ms, taken.count());
}

void finalize() {
    time_longest(tally.longest_end_ms, [] { check(cuptiFinalize()); });
    subscriber = nullptr;
    finalized = true;
}

void CUPTIAPI on_callback(void *, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data) {
    if (domain == CUPTI_CB_DOMAIN_RESOURCE) return (void)(is_captured = true);
    const auto &call = *static_cast<const CUpti_CallbackData *>(data);
    if (call.callbackSite == CUPTI_API_EXIT && must_finalize) {
        const bool suits = ending == "exit" || std::strstr(call.functionName, "cuCtxSynchronize");
        if (suits && must_finalize.exchange(false)) finalize();
        return;
    }
    if (id != LAUNCHES[0] && id != LAUNCHES[1]) return;
    has_launched = true;
    if (call.callbackSite == CUPTI_API_ENTER) is_captured = false;
    std::lock_guard<std::mutex> hold(tally.lock);
    if (call.callbackSite == CUPTI_API_EXIT) {
        if (is_captured) tally.launches -= tally.awaited.erase(call.correlationId);
    } else if (recording) {
        tally.restarts += tally.awaited.empty() && call.correlationId + 50 < tally.latest_id;
        tally.latest_id = call.correlationId;
        ++(tally.awaited.insert(call.correlationId).second ? tally.launches : tally.repeats);
    }
}

void CUPTIAPI lend(uint8_t **buffer, size_t *size, size_t *most_records) {
    *buffer = static_cast<uint8_t *>(std::malloc(BUFFER_BYTES));
    *size = BUFFER_BYTES;
    *most_records = 0;
}

void CUPTIAPI take_back(CUcontext, uint32_t, uint8_t *buffer, size_t, size_t used) {
    for (CUpti_Activity *record = nullptr; cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;) {
        const auto &kernel = *reinterpret_cast<CUpti_ActivityKernel9 *>(record);
        std::lock_guard<std::mutex> hold(tally.lock);
        if (record->kind == KINDS[0] && kernel.end) tally.awaited.erase(kernel.correlationId);
    }
    std::free(buffer);
}

void subscribe() {
    check(cuptiSubscribe(&subscriber, on_callback, nullptr));
    check(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED));
    check(cuptiActivityRegisterCallbacks(lend, take_back));
    for (CUpti_CallbackId id : LAUNCHES) check(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id));
}

bool all_recorded() {
    std::lock_guard<std::mutex> hold(tally.lock);
    return tally.awaited.empty();
}

void record_window() {
    time_longest(tally.longest_start_ms, [] {
        if (!subscriber) subscribe();
        for (CUpti_ActivityKind kind : KINDS) check(cuptiActivityEnable(kind));
    });
    recording = true;
    usleep(15000);
    recording = false;
    for (int tries = 0; tries < 100 && (!tries || !all_recorded()); ++tries) usleep(5000), check(cuptiActivityFlushAll(0));
    time_longest(tally.longest_end_ms, [] {
        for (CUpti_ActivityKind kind : KINDS) check(cuptiActivityDisable(kind));
    });
    check(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
}

void end_window() {
    if (ending == "disable" || ending == "late") return;
    if (ending == "thread") return finalize();
    finalized = false;
    check(cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API));
    must_finalize = true;
    while (!finalized && !(exiting && must_finalize.exchange(false))) usleep(1000);
}

void write_tally() {
    std::lock_guard<std::mutex> hold(tally.lock);
    tally.unrecorded += tally.awaited.size();
    tally.awaited.clear();
    const std::string path = std::getenv("TALLY_FILE"), draft = path + ".new";
    if (FILE *file = std::fopen(draft.c_str(), "w")) {
        std::fprintf(file, "%ld windows, %ld of %ld launches unrecorded, ", ++tally.windows, tally.unrecorded, tally.launches);
        std::fprintf(file, "%ld repeated ids, %ld restarts of ids, %ld errors; ", tally.repeats, tally.restarts, tally.errors);
        std::fprintf(file, "longest start %.0f ms, end %.0f ms", tally.longest_start_ms, tally.longest_end_ms);
        std::fclose(file);
        std::rename(draft.c_str(), path.c_str());
    }
}

void cycle() {
    if (ending == "late") sleep(3);
    else while (!has_launched && !exiting) usleep(1000);
    while (usleep(10000), !exiting) record_window(), end_window(), write_tally();
    stopped = true;
}

}  // namespace

extern "C" int InitializeInjection() {
    if (ending != "late") subscribe();
    std::thread(cycle).detach();
    std::atexit([] {
        for (exiting = true; !stopped;) usleep(1000);
    });
    return 1;
}
