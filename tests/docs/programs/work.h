// What the pages' programs do, from work.c or work.cu. An error ends the program.

#pragma once

#ifdef __cplusplus
extern "C"
#endif
// Runs `gemm`, `attention` and `reduce` in the range "forward", and copies a result back.
void work(void);
