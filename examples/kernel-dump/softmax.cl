// A softmax that forgets to subtract the row's maximum. Its dumps show where the NaN comes from.

#include <kernscope/dump.clh>

enum { COLUMNS = 8 };
enum { INPUT, EXPONENTIALS, OUTPUT };
enum { BEGIN = 1000, END };

// A work group for each row, and a work item for each column.
__kernel void softmax(kernscope_dump_handle dump, __global float *matrix) {
    __local float exponentials[COLUMNS];
    __global float *row = matrix + get_group_id(0) * COLUMNS;
    const uint column = get_local_id(0);
    KERNSCOPE_ASSERT(dump, column < COLUMNS, "there is no column %u", column);
    if (column == 0) {
        KERNSCOPE_TIMESTAMP(dump, BEGIN);
        KERNSCOPE_DUMP_TENSOR(dump, INPUT, row, COLUMNS);
    }
    // A work item goes on after a failed assert.
    if (column < COLUMNS) exponentials[column] = exp(row[column]);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    float sum = 0;
    for (int i = 0; i < COLUMNS; ++i) sum += exponentials[i];
    if (column < COLUMNS) row[column] = exponentials[column] / sum;
    barrier(CLK_GLOBAL_MEM_FENCE);

    if (column == 0) {
        KERNSCOPE_DUMP_TENSOR(dump, EXPONENTIALS, exponentials, COLUMNS);
        KERNSCOPE_PRINTF(dump, "the sum is %.1f\n", sum);
        KERNSCOPE_DUMP_TENSOR(dump, OUTPUT, row, COLUMNS);
        KERNSCOPE_TIMESTAMP(dump, END);
    }
}
