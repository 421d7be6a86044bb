/* A stand-in for a CUDA driver with its CUPTI, built against NVIDIA's headers.
 *
 * It is linked to the real CUPTI, which supplies the functions that need no GPU. The rest behave as
 * was seen on one: a record lies in the lent buffer from its launch, marked incomplete; a plain flush
 * completes records up to the first unfinished one, and then starts a new buffer. */
#include <cupti.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#if CUPTI_API_VERSION >= 130000
typedef CUpti_ActivityKernel10 Kernel;
typedef CUpti_ActivityMemcpy6 Copy;
#else
typedef CUpti_ActivityKernel9 Kernel;
typedef CUpti_ActivityMemcpy5 Copy;
#endif

#define INCOMPLETE 0x80000000u
#define MOST 200000

typedef struct {
    uint32_t *kind;
    uint64_t *times; /* start and end, in the record */
    uint64_t ticks[2];
    uint64_t slot[4];
    uint64_t *holder;
    uint64_t tagged[2];
    int buffer;
} Work;

static Work work[MOST];
static struct {
    uint8_t *start;
    size_t size, used;
} buffers[MOST];
static int works, completed, lent, delivered, open_buffer, is_late;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUpti_CallbackFunc callback;
static CUpti_TimestampCallbackFunc tick;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc deliver;
static char enabled[4][4096], active[64];
static uint32_t correlation, disabling_ns;

CUptiResult cuptiGetVersion(uint32_t *version) {
    const char *pretended = getenv("STAND_IN_CUPTI_VERSION");
    *version = pretended ? (uint32_t)atoi(pretended) : CUPTI_API_VERSION;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc function, void *data) {
    if (callback) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    *handle = data;
    callback = function;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
    /* On a GPU, that spoils the correlation ids of any thread that is in the call. */
    if (!on) abort();
    enabled[domain][id] = on;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t *id) {
    *id = (uint64_t)node;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attribute, size_t *size, void *value) {
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc function) {
    tick = function;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc first,
                                           CUpti_BuffersCallbackCompleteFunc second) {
    request = first;
    deliver = second;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    active[kind] = 1;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
    active[kind] = 0;
    if (disabling_ns) nanosleep(&(struct timespec){.tv_nsec = disabling_ns}, NULL);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *dropped) {
    *dropped = 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t forced) {
    pthread_mutex_lock(&lock);
    for (; completed < works && (forced || work[completed].ticks[1]); ++completed) {
        Work *each = &work[completed];
        if (each->ticks[1]) memcpy(each->times, each->ticks, sizeof each->ticks);
        *each->kind &= ~INCOMPLETE;
    }
    open_buffer = 0;
    for (; delivered < (completed < works ? work[completed].buffer : lent - is_late); ++delivered)
        deliver(NULL, 0, buffers[delivered].start, buffers[delivered].size, buffers[delivered].used);
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

/* The rest is the driver, as the tests call it. */

static uint64_t gpu_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return 0x1800000000000000 + now.tv_sec * 1000000000ull + now.tv_nsec;
}

int initialize(uint32_t first_correlation) {
    correlation = first_correlation;
    void *tool = dlopen(getenv("CUDA_INJECTION64_PATH"), RTLD_NOW);
    return ((int (*)(void))dlsym(tool, "InitializeInjection"))();
}

/* Later work goes to a new buffer, which no flush delivers: CUPTI's own thread has that of a thread that ended. */
void begin_late_buffer(void) {
    pthread_mutex_lock(&lock);
    open_buffer = 0;
    is_late = 1;
    pthread_mutex_unlock(&lock);
}

void deliver_late_buffer(void) {
    if (__atomic_exchange_n(&is_late, 0, __ATOMIC_RELAXED)) cuptiActivityFlushAll(0);
}

int api_version(void) { return CUPTI_API_VERSION; }

int is_active(int kind) { return active[kind]; }

/* Gives other threads the time to come between two kinds' disabling. */
void disable_slowly(uint32_t ns) { disabling_ns = ns; }

typedef struct {
    CUpti_CallbackData data;
    CUpti_CallbackDomain domain;
    CUpti_CallbackId id;
    uint64_t scratch;
    int result;
} Call;

/* A driver call inside a runtime call shares its correlation id. */
static __thread Call call, runtime_call;

static void call_back(Call *made, CUpti_ApiCallbackSite site) {
    made->data.callbackSite = site;
    if (enabled[made->domain][made->id]) callback(NULL, made->domain, made->id, &made->data);
}

static void begin(Call *made, CUpti_CallbackDomain domain, const char *function, const char *symbol,
                  const void *parameters) {
    const char *name = "";
    for (made->id = 0; strcmp(name, function) != 0;)
        if (cuptiGetCallbackName(domain, ++made->id, &name) != CUPTI_SUCCESS) abort();
    const uint32_t id =
        runtime_call.domain ? runtime_call.data.correlationId : __atomic_add_fetch(&correlation, 1, __ATOMIC_RELAXED);
    made->domain = domain;
    made->data = (CUpti_CallbackData){.functionName = name,
                                      .symbolName = symbol,
                                      .functionParams = parameters,
                                      .functionReturnValue = &made->result,
                                      .correlationData = &made->scratch,
                                      .correlationId = id};
    call_back(made, CUPTI_API_ENTER);
}

void enter(const char *function, const char *symbol, const void *parameters) {
    begin(&call, CUPTI_CB_DOMAIN_DRIVER_API, function, symbol, parameters);
}

void leave(int result) {
    call.result = result;
    call_back(&call, CUPTI_API_EXIT);
}

void enter_runtime(const char *function, const void *parameters) {
    begin(&runtime_call, CUPTI_CB_DOMAIN_RUNTIME_API, function, NULL, parameters);
}

void leave_runtime(void) {
    call_back(&runtime_call, CUPTI_API_EXIT);
    runtime_call.domain = CUPTI_CB_DOMAIN_INVALID;
}

int has_subscriber(void) { return callback != NULL; }

static void resource(CUpti_CallbackId id, void *descriptor) {
    CUpti_ResourceData data = {.resourceDescriptor = descriptor};
    if (enabled[CUPTI_CB_DOMAIN_RESOURCE][id]) callback(NULL, CUPTI_CB_DOMAIN_RESOURCE, id, &data);
}

void create_context(void) { resource(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, NULL); }

void create_node(uintptr_t node, uintptr_t original) {
    CUpti_GraphData data = {.node = (CUgraphNode)node, .originalNode = (CUgraphNode)original};
    resource(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, &data);
    if (original) resource(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, &data);
}

/* Gives the work's number, or -1 if its kind is not traced. `reserved` is the offset of that field. */
static int queue(const void *record, size_t size, size_t reserved) {
    const uint32_t kind = *(const uint32_t *)record;
    if (!active[kind]) return -1;
    pthread_mutex_lock(&lock);
    if (!open_buffer || buffers[lent - 1].used + size > buffers[lent - 1].size) {
        size_t most;
        request(&buffers[lent].start, &buffers[lent].size, &most);
        open_buffer = ++lent;
    }
    uint8_t *place = buffers[lent - 1].start + buffers[lent - 1].used;
    buffers[lent - 1].used += size;
    const int number = works++;
    Work *each = &work[number];
    *each = (Work){.kind = (uint32_t *)place, .times = (uint64_t *)(place + offsetof(Kernel, start)), .buffer = lent - 1};
    each->holder = each->slot;
    each->tagged[0] = 1;
    each->tagged[1] = (uint64_t)&each->holder;
    memcpy(place + 4, (const uint8_t *)record + 4, size - 4);
    const uint64_t chain = kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL ? each->tagged[1] : (uint64_t)each->tagged;
    memcpy(place + reserved, &chain, sizeof chain);
    __atomic_store_n(each->kind, kind | INCOMPLETE, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&lock);
    return number;
}

int queue_kernel(const char *name, uint32_t stream, uint64_t node) {
    Kernel record = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                     .name = name,
                     .deviceId = 3,
                     .streamId = stream,
                     .correlationId = call.data.correlationId,
                     .graphNodeId = node,
                     .graphId = node ? 9 : 0,
                     .gridX = 11, .gridY = 12, .gridZ = 13,
                     .blockX = 4, .blockY = 5, .blockZ = 6,
                     .registersPerThread = 40,
                     .staticSharedMemory = 1000,
                     .dynamicSharedMemory = 24};
    return queue(&record, sizeof record, offsetof(Kernel, reserved0));
}

#define QUEUE_MEMORY(Type, ...)                                                                            \
    {                                                                                                      \
        Type record = {__VA_ARGS__, .bytes = bytes, .deviceId = 3, .streamId = stream,                     \
                       .correlationId = call.data.correlationId};                                          \
        return queue(&record, sizeof record, offsetof(Type, reserved0));                                   \
    }

int queue_memory(const char *what, uint32_t stream, uint64_t bytes) {
    static const struct {
        const char *name;
        uint8_t kind;
    } kinds[] = {{"HtoD", CUPTI_ACTIVITY_MEMCPY_KIND_HTOD}, {"DtoH", CUPTI_ACTIVITY_MEMCPY_KIND_DTOH},
                 {"HtoA", CUPTI_ACTIVITY_MEMCPY_KIND_HTOA}, {"AtoH", CUPTI_ACTIVITY_MEMCPY_KIND_ATOH},
                 {"DtoD", CUPTI_ACTIVITY_MEMCPY_KIND_DTOD}, {"AtoA", CUPTI_ACTIVITY_MEMCPY_KIND_ATOA},
                 {"HtoH", CUPTI_ACTIVITY_MEMCPY_KIND_HTOH}};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; ++i)
        if (strcmp(what, kinds[i].name) == 0)
            QUEUE_MEMORY(Copy, .kind = CUPTI_ACTIVITY_KIND_MEMCPY, .copyKind = kinds[i].kind)
    if (strcmp(what, "PtoP") == 0)
        QUEUE_MEMORY(CUpti_ActivityMemcpyPtoP4, .kind = CUPTI_ACTIVITY_KIND_MEMCPY2,
                     .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP)
    QUEUE_MEMORY(CUpti_ActivityMemset4, .kind = CUPTI_ACTIVITY_KIND_MEMSET)
}

/* One moment on both clocks. The back end compares durations to 100 ns, so a page fault or a switch
 * between the readings must not count: the tightest of several tries is taken. */
static uint64_t read_both(uint64_t *ticks) {
    uint64_t moment = 0, tightest = UINT64_MAX;
    for (int attempt = 0; attempt < 8; ++attempt) {
        const uint64_t before = gpu_clock(), reading = tick(), spread = gpu_clock() - before;
        if (spread < tightest) tightest = spread, moment = before + spread / 2, *ticks = reading;
    }
    return moment;
}

/* The GPU runs a piece of work, for at least `ns`. */
void run(int number, uint64_t ns) {
    if (number < 0) return;
    uint64_t start_tick = 0, end_tick = 0;
    const uint64_t start = read_both(&start_tick);
    while (gpu_clock() < start + ns) {}
    const uint64_t end = read_both(&end_tick);
    pthread_mutex_lock(&lock);
    Work *each = &work[number];
    each->ticks[0] = start_tick;
    each->ticks[1] = end_tick;
    each->slot[(*each->kind & ~INCOMPLETE) != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL] = start;
    __atomic_store_n(&each->slot[3], end, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&lock);
}
