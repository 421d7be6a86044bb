// A softmax that forgets to subtract the row's maximum, for CUDA and HIP. Its dumps show where the NaN
// comes from.

#include <cstdio>
#include <kernscope/dump.cuh>

constexpr int ROWS = 2, COLUMNS = 8;
enum { INPUT, EXPONENTIALS, OUTPUT };
enum { BEGIN = 1000, END };

__device__ float matrix[ROWS][COLUMNS] = {{0, 1, 2, 3, 4, 5, 6, 7}, {0, 1, 2, 3, 4, 100, 6, 7}};

// A block for each row, and a thread for each column.
__global__ void softmax(kernscope::DumpHandle dump) {
    __shared__ float exponentials[COLUMNS];
    float *row = matrix[blockIdx.x];
    const unsigned column = threadIdx.x;
    KERNSCOPE_ASSERT(dump, column < COLUMNS, "there is no column %u", column);
    if (column == 0) {
        KERNSCOPE_TIMESTAMP(dump, BEGIN);
        KERNSCOPE_DUMP_TENSOR(dump, INPUT, row, COLUMNS);
    }
    exponentials[column] = expf(row[column]);
    __syncthreads();

    float sum = 0;
    for (int i = 0; i < COLUMNS; ++i) sum += exponentials[i];
    row[column] = exponentials[column] / sum;
    __syncthreads();

    if (column == 0) {
        KERNSCOPE_DUMP_TENSOR(dump, EXPONENTIALS, exponentials, COLUMNS);
        KERNSCOPE_PRINTF(dump, "the sum is %.1f\n", sum);
        KERNSCOPE_DUMP_TENSOR(dump, OUTPUT, row, COLUMNS);
        KERNSCOPE_TIMESTAMP(dump, END);
    }
}

// With an argument, it launches one thread too many.
int main(int count, char **) try {
    kernscope::Dump dump("dump.json");
    softmax<<<ROWS, count > 1 ? COLUMNS + 1 : COLUMNS>>>(dump.next_launch());
    const kernscope_dump_result result = dump.save();
    return result.failed || result.failed_asserts;
} catch (const std::runtime_error &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
