// Links none of the libraries, as Python does not.

#include "client.h"

#include <rocprofiler-sdk-roctx/roctx.h>

SCENE(the_tracer_is_closed_while_it_traces) {
    void *hip = must_open(given[1]);
    for (int round = 0; round < 3; round++) {
        void *tracer = must_open(given[0]);
        OK(FROM(tracer, roctracer_enable_domain_callback)(HIP_API, count_call, NULL));
        EXPECT(dlclose(tracer) == 0);
        FROM(hip, mock_call)(GET_DEVICE, NULL);
    }
    EXPECT(called_back == 6);
}

SCENE(the_core_is_missing) {
    void *tracer = must_open(given[0]);
    EXPECT(FROM(tracer, roctracer_enable_domain_callback)(ROCTX, count_call, NULL) == -1);
    puts(FROM(tracer, roctracer_error_string)());
}

// The ranges of each library overlap those of the next, under the same ids.
SCENE(ranges_from_each_library) {
    uint64_t ids[4] = {0};
    for (int i = 0; given[i]; i++) ids[i] = FROM(must_open(given[i]), roctxRangeStartA)("started");
    for (int i = 0; given[i]; i++) {
        void *roctx = must_open(given[i]);
        FROM(roctx, roctxRangePushA)("pushed");
        FROM(roctx, roctxRangePop)();
        FROM(roctx, roctxRangeStop)(ids[i]);
    }
}

SCENE(pauses_and_names) {
    void *roctx = must_open("librocprofiler-sdk-roctx.so");
    uint64_t thread = 0;
    EXPECT(FROM(roctx, roctxGetThreadId)(&thread) == 0 && thread == (uint64_t)gettid());
    EXPECT(FROM(roctx, roctxGetThreadId)(NULL) != 0);
    EXPECT(FROM(roctx, roctxNameOsThread)("loader") == 0);
    EXPECT(FROM(roctx, roctxNameHipDevice)("left card", 0) == 0);
    EXPECT(FROM(roctx, roctxNameHipStream)("uploads", (void *)0x10) == 0);
    EXPECT(FROM(roctx, roctxNameHsaAgent)("host", (void *)&(uint64_t){0x20}) == 0);
    const char *steps[] = {"before", "paused", "resumed", "paused", "resumed"};
    for (int i = 0; i < 5; i++) {
        for (int repeat = 0; i > 0 && repeat < 2; repeat++) {
            EXPECT((i % 2 ? FROM(roctx, roctxProfilerPause) : FROM(roctx, roctxProfilerResume))(i > 2 ? thread : 0) == 0);
        }
        FROM(roctx, roctxRangePushA)(steps[i]);
        FROM(roctx, roctxRangePop)();
    }
}
