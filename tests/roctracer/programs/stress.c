// Many threads at once. The first argument seeds their choices.

#include "client.h"

#include <link.h>

enum { PRODUCERS = 4, MEDDLERS = 3, ROUNDS = 10000, STEADY_OP = GET_DEVICE, CHURNED_OP = MALLOC };

// Each producer numbers its calls, and sends its index and that number as the external id.
struct ledger {
    atomic_long made, received;
    atomic_uchar churned[ROUNDS];
};

static struct ledger ledgers[PRODUCERS];
static roctracer_pool_t *_Atomic steady, *_Atomic churned;
static atomic_int producing = PRODUCERS, pools_alive;
static atomic_long churned_received;

static void check_steady(const char *begin, const char *end, void *argument) {
    static atomic_bool inside;
    EXPECT(!atomic_exchange(&inside, true));
    for (const roctracer_record_t *pair = (const void *)begin; (const char *)pair < end; pair += 2) {
        EXPECT(pair[0].domain == EXT_API && pair[1].op == STEADY_OP && pair[0].correlation_id == pair[1].correlation_id);
        EXPECT(pair[1].process_id == (uint32_t)getpid());
        struct ledger *ledger = &ledgers[pair->external_id >> 32];
        EXPECT(ledger->received++ == (uint32_t)pair->external_id);
    }
    inside = false;
}

static void check_churned(const char *begin, const char *end, void *argument) {
    for (const roctracer_record_t *pair = (const void *)begin; (const char *)pair < end; pair += 2) {
        if (pair[1].op == LAUNCH_KERNEL) continue;
        EXPECT(pair[1].op == CHURNED_OP && ledgers[pair->external_id >> 32].churned[(uint32_t)pair->external_id]++ == 0);
        churned_received++;
    }
}

// Any use after the pool has closed is a fault.
static void map_page(char **memory, size_t bytes, void *argument) {
    pools_alive += bytes ? 1 : -1;
    if (bytes == 0) EXPECT(mprotect(*memory, 4096, PROT_NONE) == 0);
    *memory = bytes ? map_anonymous(4096) : NULL;
}

static void expect_one(uint32_t domain, uint32_t op, const void *data, void *argument) { EXPECT(argument == (void *)1); }
static void expect_two(uint32_t domain, uint32_t op, const void *data, void *argument) { EXPECT(argument == (void *)2); }

static void make_call(uint32_t op, uint64_t producer, uint64_t number) {
    OK(roctracer_activity_push_external_correlation_id(producer << 32 | number));
    mock_call(op, NULL);
    OK(roctracer_activity_pop_external_correlation_id(NULL));
}

static void *produce(void *index) {
    for (long round = 0; round < ROUNDS; round++) {
        make_call(STEADY_OP, (size_t)index, round);
        ledgers[(size_t)index].made++;
        make_call(CHURNED_OP, (size_t)index, round);
        make_call(LAUNCH_KERNEL, (size_t)index, round);
        roctxMark("stress");
    }
    producing--;
    return NULL;
}

static void flush_and_check(void) {
    long made[PRODUCERS];
    for (int i = 0; i < PRODUCERS; i++) made[i] = ledgers[i].made;
    OK(roctracer_flush_activity_expl(steady));
    for (int i = 0; i < PRODUCERS; i++) EXPECT(ledgers[i].received >= made[i]);
}

static void replace_churned_pool(void) {
    roctracer_properties_t properties = {.buffer_size = 512, .alloc_fun = map_page, .buffer_callback_fun = check_churned};
    roctracer_pool_t *pool;
    OK(roctracer_open_pool_expl(&properties, &pool));
    // The op always has an open pool, so none of its records may go missing.
    static pthread_mutex_t handover = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&handover);
    OK(roctracer_enable_op_activity_expl(HIP_API, CHURNED_OP, pool));
    pool = atomic_exchange(&churned, pool);
    pthread_mutex_unlock(&handover);
    OK(roctracer_close_pool_expl(pool));
}

static void count_records(const char *begin, const char *end, void *argument) { delivered += (end - begin) / 64; }

static void trace_in_a_child(void) {
    pid_t child = fork();
    if (child == 0) {
        // The parent's pools start empty here, or their callbacks would see its pid.
        OK(roctracer_close_pool_expl(steady));
        roctracer_flush_activity_expl(churned);
        trace(HIP_API, 256, count_records);
        CALLS(20);
        OK(roctracer_close_pool());
        EXPECT(delivered == 20);
        _exit(0);
    }
    expect_success_of(child);
}

static void *meddle(void *seed) {
    unsigned state = (size_t)seed;
    for (int round = 0; producing > 0 || round < 50; round++) {
        int domain = rand_r(&state) % 2 ? ROCTX : HIP_API, status;
        switch (rand_r(&state) % 8) {
        case 0: OK(roctracer_enable_domain_callback(domain, expect_one, (void *)1)); break;
        case 1: OK(roctracer_enable_domain_callback(domain, expect_two, (void *)2)); break;
        case 2: OK(roctracer_disable_domain_callback(domain)); break;
        case 3: flush_and_check(); break;
        case 4: replace_churned_pool(); break;
        case 5:
            status = roctracer_flush_activity_expl(churned);
            EXPECT(status == 0 || status == -3);
            break;
        case 6:
            status = rand_r(&state) % 2 ? roctracer_enable_op_activity_expl(HIP_API, LAUNCH_KERNEL, churned)
                                        : roctracer_disable_op_activity(HIP_API, LAUNCH_KERNEL);
            EXPECT(status == 0 || status == -3);
            break;
        default:
            if (rand_r(&state) % 8 == 0) trace_in_a_child();
        }
        usleep(rand_r(&state) % 200);
    }
    return NULL;
}

SCENE(everything_at_once) {
    steady = open_pool(4096, check_steady, NULL);
    OK(roctracer_enable_op_activity_expl(HIP_API, STEADY_OP, steady));
    replace_churned_pool();
    pthread_t threads[PRODUCERS + MEDDLERS];
    for (size_t i = 0; i < PRODUCERS; i++) threads[i] = spawn(produce, (void *)i);
    for (size_t i = 0; i < MEDDLERS; i++) threads[PRODUCERS + i] = spawn(meddle, (void *)(atol(given[0]) * MEDDLERS + i));
    for (int i = 0; i < PRODUCERS + MEDDLERS; i++) pthread_join(threads[i], NULL);
    OK(roctracer_close_pool_expl(steady));
    OK(roctracer_close_pool_expl(churned));
    for (int i = 0; i < PRODUCERS; i++) EXPECT(ledgers[i].received == ROUNDS);
    EXPECT(pools_alive == 0 && churned_received == PRODUCERS * ROUNDS);
}

static long peak_kilobytes(void) {
    char line[256];
    long peak = 0;
    FILE *status = fopen("/proc/self/status", "r");
    EXPECT(status != NULL);
    while (fgets(line, sizeof line, status)) sscanf(line, "VmHWM: %ld", &peak);
    fclose(status);
    return peak;
}

static void count_slowly(const char *begin, const char *end, void *argument) {
    usleep(2000);
    delivered += (end - begin) / 64;
}

static void *flood(void *calls) {
    CALLS((long)calls);
    return NULL;
}

SCENE(a_flood_into_a_slow_client) {
    enum { BUFFER_KILOBYTES = 1024, THREADS = 16, EACH = 100000 };
    trace(HIP_API, BUFFER_KILOBYTES * 1024, count_slowly);
    CALLS(1);
    long before = peak_kilobytes();
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) threads[i] = spawn(flood, (void *)EACH);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    OK(roctracer_close_pool());
    EXPECT(delivered == THREADS * EACH + 1 && peak_kilobytes() - before < 4 * BUFFER_KILOBYTES);
}

SCENE(pools_come_and_go) {
    long before = 0;
    for (int round = 0; round < 10000; round++) {
        if (round == 100) before = peak_kilobytes();
        trace(HIP_API, 4096, count_records);
        OK(roctracer_enable_op_callback(HIP_API, GET_DEVICE, count_call, NULL));
        CALLS(1);
        OK(roctracer_close_pool());
    }
    EXPECT(delivered == 10000 && peak_kilobytes() - before < 512);
}

static int protected_parts;

// Makes the writable memory of our libraries read-only, so that a shared write is a fault.
static int protect(struct dl_phdr_info *library, size_t size, void *protection) {
    if (!strstr(library->dlpi_name, "libkernscope") && !strstr(library->dlpi_name, "libroct")) return 0;
    for (const ElfW(Phdr) *part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum; part++) {
        if (part->p_type != PT_LOAD || !(part->p_flags & PF_W)) continue;
        uintptr_t start = library->dlpi_addr + part->p_vaddr, page = start & -(uintptr_t)getpagesize();
        EXPECT(mprotect((void *)page, start + part->p_memsz - page, (int)(intptr_t)protection) == 0);
        protected_parts++;
    }
    return 0;
}

static void *annotate(void *unused) {
    for (int i = 0; i < 1000; i++) EXPECT(roctxRangePush("range") == 0 && roctxRangePop() == 0);
    return NULL;
}

SCENE(callbacks_write_nothing_shared) {
    OK(roctracer_enable_domain_callback(ROCTX, count_call, NULL));
    roctxMark("the first call looks for a recording");
    dl_iterate_phdr(protect, (void *)PROT_READ);
    EXPECT(protected_parts >= 3);
    pthread_t other = spawn(annotate, NULL);
    annotate(NULL);
    pthread_join(other, NULL);
    dl_iterate_phdr(protect, (void *)(PROT_READ | PROT_WRITE));
    EXPECT(called_back == 4001);
}
