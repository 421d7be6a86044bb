// A mock of HIP 6's side of the tracer hook. It reports whatever a test tells it to.

#pragma once

#include <roctracer/roctracer.h>

// Makes API call `op`, and runs `work`, unless it is null, in the middle. Gives the correlation id, or 0.
uint64_t mock_call(uint32_t op, void (*work)(void));
// Hands over a record of finished device work, if its op is wanted.
void mock_report(const roctracer_record_t *record);
// Says that a record of a dispatch will follow.
void mock_announce(void);
