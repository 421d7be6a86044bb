// An assertion that ends the program with status 99, which no test expects.

#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#define EXPECT(condition) expect(condition, #condition, __FILE__, __LINE__)

static inline void expect(bool holds, const char *what, const char *file, int line) {
    if (!holds) {
        fprintf(stderr, "%s:%d: failed: %s\n", file, line, what);
        _exit(99);
    }
}
