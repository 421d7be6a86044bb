// Transposes a matrix three times, inside ROC-TX ranges, and checks each result.
// With ROCTX_ONLY the program has no tracer of its own.

#include <roctracer/roctx.h>
#include <stdio.h>

#include "example.h"

#ifdef ROCTX_ONLY
#define TRACER(call)
#else
#include <roctracer/roctracer_ext.h>
#define TRACER(call) call
#endif

static float input[WIDTH * WIDTH], output[WIDTH * WIDTH];

// Gives the number of wrong elements.
static int run_round(int round) {
    for (int place = 0; place < WIDTH * WIDTH; place++) input[place] = (float)(place + round);

    // The round's API records carry its number.
    TRACER(roctracer_activity_push_external_correlation_id(round));
    roctxRangePush("transpose");
    transpose(input, output);
    roctxRangePop();
    TRACER(roctracer_activity_pop_external_correlation_id(NULL));

    int wrong = 0;
    for (int row = 0; row < WIDTH; row++)
        for (int column = 0; column < WIDTH; column++)
            wrong += output[column * WIDTH + row] != input[row * WIDTH + column];
    return wrong;
}

int main(void) {
    TRACER(start_tracing());
    const roctx_range_id_t whole = roctxRangeStart("device open");
    open_device();

    int wrong = run_round(1);
    // While stopped, a tracer sees only the ranges.
    TRACER(roctracer_stop());
    wrong += run_round(2);
    TRACER(roctracer_start());
    wrong += run_round(3);

    close_device();
    roctxRangeStop(whole);
    roctxMark("checked");
    TRACER(stop_tracing());
    printf("result %s wrong=%d\n", wrong ? "FAILED" : "PASSED", wrong);
    return wrong != 0;
}
