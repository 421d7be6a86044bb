// Kernels with known dumps. Each takes the dump and the number of its round.

#ifdef WITHOUT_CLOCK
#undef __x86_64__
#endif
#include <kernscope/dump.clh>

__constant long constants[2] = {LONG_MIN, LONG_MAX};

__kernel void every_kind(kernscope_dump_handle dump, int round) {
    const int values[2][3] = {{round, 1, 2}, {3, 4, get_group_id(0)}};
    KERNSCOPE_TIMESTAMP(dump, 1000);
    KERNSCOPE_PRINTF(dump, "round %d\n", round);
    KERNSCOPE_DUMP_TENSOR(dump, 5, values[0], 2, 3);
    KERNSCOPE_ASSERT(dump, round % 2 == 1);
    KERNSCOPE_TIMESTAMP(dump, 1001);
}

__kernel void formats(kernscope_dump_handle dump, int round) {
    KERNSCOPE_PRINTF(dump, "plain, 100%%\n");
    KERNSCOPE_PRINTF(dump, "%d %u %ld %lu %.2f %.10f %s|%s|%4s %c %d %x\n", -7, 4000000000u, -(1l << 40),
                     ULONG_MAX, 1.5f, 0.1, "längé", "", "ab", 'x', (short)-3, (uchar)255);
    KERNSCOPE_ASSERT(dump, round > 0, "round %d of %s\n", round, "formats");
}

__kernel void tensors(kernscope_dump_handle dump, int round) {
    __local float tile[2][2][2];
    const uchar bytes[6] = {9, 1, 2, 3, 4, 5};
    const double third = 1.0 / 3;
    ushort halves[3];
    for (int i = 0; i < 8; ++i) tile[i / 4][i / 2 % 2][i % 2] = i / 4.0f;
    for (int i = 0; i < 3; ++i) vstore_half(i + 0.5f, i, (half *)halves);
    KERNSCOPE_DUMP_TENSOR(dump, 0, tile[0][0], 2, 2, 2);
    KERNSCOPE_DUMP_TENSOR(dump, 1, bytes + 1, 5);
    KERNSCOPE_DUMP_TENSOR(dump, 2, constants, 2);
    KERNSCOPE_DUMP_TENSOR(dump, 3, (half *)halves, 3, 1);
    KERNSCOPE_DUMP_TENSOR(dump, 4, &third, 1);
}

__kernel void count(kernscope_dump_handle dump, int round) {
    const uint id = get_global_id(1) * get_global_size(0) + get_global_id(0);
    KERNSCOPE_PRINTF(dump, "%u\n", id);
    KERNSCOPE_ASSERT(dump, id != 4095, "the last");
}

__kernel void last_block(kernscope_dump_handle dump, int round) {
    if (get_group_id(0) + 1 < get_num_groups(0) || get_group_id(1) + 1 < get_num_groups(1)) return;
    KERNSCOPE_PRINTF(dump, "last\n");
    KERNSCOPE_DUMP_TENSOR(dump, 0, &round, 1);
    KERNSCOPE_TIMESTAMP(dump, 1000);
}

__kernel void absurd_tensors(kernscope_dump_handle dump, int round) {
    KERNSCOPE_DUMP_TENSOR(dump, 0, &round, round - 1);
    KERNSCOPE_DUMP_TENSOR(dump, 1, &round, 1 << 16, 1 << 16, 1 << 16, 1 << 16);
    KERNSCOPE_DUMP_TENSOR(dump, 2, &round, 1 << 24);
    KERNSCOPE_DUMP_TENSOR(dump, 3, &round, 1);
}

__kernel void overwrite(kernscope_dump_handle dump, int round) {
    KERNSCOPE_PRINTF(dump, "first\n");
    const uint second = dump[KSD_CURSOR];
    KERNSCOPE_PRINTF(dump, "second\n");
    dump[KSD_RECORDS + second] = ~0u;
}

__kernel void bystander(void) {}
