// What the three parts of the example ask of each other.

#pragma once

#ifdef __cplusplus
extern "C" {
#endif

// The matrix is square, and each group of threads moves one tile.
enum { WIDTH = 256, TILE = 8, MATRIX_BYTES = WIDTH * WIDTH * sizeof(float) };

// From one of hip.hip, cuda.cu and opencl.c. An error ends the program.
void open_device(void);
void transpose(const float *input, float *output);
void close_device(void);

// From tracer.c.
void start_tracing(void);
void flush_records(void);
void stop_tracing(void);

#ifdef __cplusplus
}
#endif
