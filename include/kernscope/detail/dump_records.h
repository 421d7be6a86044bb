// Appending records, in the C that CUDA, HIP and OpenCL have in common. The including header defines
// what differs: KSD_FUNCTION, KSD_GLOBAL, KSD_TEXT, the atomics, KSD_FENCE, KSD_UNROLL, the indices,
// and the types ksd_u32 and ksd_u64.

#ifndef KERNSCOPE_DETAIL_DUMP_RECORDS_H
#define KERNSCOPE_DETAIL_DUMP_RECORDS_H

#include "dump_buffer.h"

#define KSD_QUOTE_(text) #text
#define KSD_QUOTE(text) KSD_QUOTE_(text)
#define KSD_WHERE(condition) "[ASSERT] " __FILE__ ":" KSD_QUOTE(__LINE__) ": `" condition "` failed. "

// One argument of a message: a string of `length` bytes with its NUL, or else the bits of a number.
typedef struct {
    ksd_u64 bits;
    KSD_TEXT char *text;
    ksd_u32 length;
} ksd_argument;

KSD_FUNCTION ksd_argument ksd_number(ksd_u64 bits) {
    ksd_argument argument = {bits, 0, 0};
    return argument;
}

KSD_FUNCTION ksd_argument ksd_string(KSD_TEXT char *text) {
    ksd_argument argument = {0, text ? text : "(null)", 1};
    while (argument.length < 4 * KSD_LONGEST_MESSAGE && argument.text[argument.length - 1]) ++argument.length;
    return argument;
}

KSD_FUNCTION ksd_u32 ksd_load(KSD_GLOBAL ksd_u32 *word) { return *(volatile KSD_GLOBAL ksd_u32 *)word; }

KSD_FUNCTION bool ksd_wants(KSD_GLOBAL ksd_u32 *buffer, ksd_u32 kind) {
    return buffer && (buffer[KSD_KINDS] >> kind & 1);
}

// Gives the record's place among the records, or a place past them.
KSD_FUNCTION ksd_u32 ksd_advance(KSD_GLOBAL ksd_u32 *cursor, ksd_u32 words, ksd_u32 capacity) {
    ksd_u32 at = ksd_load(cursor);
    // Only short records add blindly: all the threads of a device together cannot wrap the cursor so.
    if (words <= 1024 && at < capacity) return KSD_ATOMIC_ADD(cursor, words);
    while (at < capacity && words <= capacity - at) {
        const ksd_u32 seen = KSD_ATOMIC_CAS(cursor, at, at + words);
        if (seen == at) return at;
        at = seen;
    }
    return at & KSD_CLOSED ? at : capacity;
}

// Makes room for a record and says whose it is. Gives null, and counts the loss, if there is none.
KSD_FUNCTION KSD_GLOBAL ksd_u32 *ksd_begin(KSD_GLOBAL ksd_u32 *buffer, ksd_u32 launch, ksd_u32 kind,
                                           ksd_u64 words) {
    const ksd_u32 capacity = buffer[KSD_CAPACITY];
    const ksd_u32 longest = kind == KSD_TENSOR ? KSD_LONGEST_RECORD : KSD_LONGEST_MESSAGE;
    const ksd_u32 at =
        words > longest ? capacity : ksd_advance(buffer + KSD_CURSOR, (ksd_u32)words, capacity);
    if (at & KSD_CLOSED) return 0;

    KSD_GLOBAL ksd_u32 *record = buffer + KSD_SPARE;
    if (at < capacity && words <= capacity - at) {
        record = buffer + KSD_RECORDS + at;
    } else {
        if (at < capacity) buffer[KSD_RECORDS + at] = KSD_END << KSD_KIND_SHIFT;
        const bool may_take_spare = kind == KSD_ASSERT && words <= KSD_RECORDS - KSD_SPARE;
        if (!may_take_spare || KSD_ATOMIC_CAS(buffer + KSD_SPARE_TAKEN, 0u, 1u) != 0) {
            if (KSD_ATOMIC_ADD(buffer + KSD_LOST_LOW, 1u) == 0xffffffffu) {
                KSD_ATOMIC_ADD(buffer + KSD_LOST_HIGH, 1u);
            }
            return 0;
        }
    }
    record[1] = launch;
    record[2] = KSD_BLOCK(x, 0) + KSD_GRID(x, 0) * (KSD_BLOCK(y, 1) + KSD_GRID(y, 1) * KSD_BLOCK(z, 2));
    record[3] = KSD_GRID(x, 0);
    record[4] = KSD_GRID(y, 1);
    record[5] = KSD_THREAD(x, 0) | KSD_THREAD(y, 1) << 16;
    record[6] = KSD_THREAD(z, 2);
    return record;
}

// The first word comes last, so that a record that has one is whole.
KSD_FUNCTION void ksd_finish(KSD_GLOBAL ksd_u32 *record, ksd_u32 kind, ksd_u64 words) {
    KSD_FENCE();
    *(volatile KSD_GLOBAL ksd_u32 *)record = kind << KSD_KIND_SHIFT | (ksd_u32)words;
}

// Sets a word from up to four bytes at `from`, which may be unaligned and in any address space.
#define KSD_PACK(word, from, available)                                                                      \
    do {                                                                                                     \
        ksd_u32 ksd_packed = 0;                                                                              \
        KSD_UNROLL for (ksd_u32 ksd_byte = 0; ksd_byte < 4; ++ksd_byte) {                                    \
            if (ksd_byte < (available)) {                                                                    \
                ksd_packed |= (ksd_u32)(unsigned char)(from)[ksd_byte] << 8 * ksd_byte;                      \
            }                                                                                                \
        }                                                                                                    \
        (word) = ksd_packed;                                                                                 \
    } while (0)

KSD_FUNCTION ksd_u32 ksd_put_text(KSD_GLOBAL ksd_u32 *to, KSD_TEXT char *text, ksd_u32 length) {
    for (ksd_u32 at = 0; at < length; at += 4) KSD_PACK(to[at / 4], text + at, length - at);
    return (length + 3) / 4;
}

KSD_FUNCTION void ksd_message(KSD_GLOBAL ksd_u32 *buffer, ksd_u32 launch, ksd_u32 kind, KSD_TEXT char *format,
                              ksd_u32 format_length, const ksd_argument *arguments, ksd_u32 count) {
    ksd_u32 next = 2 + 2 * count;
    ksd_u64 words = KSD_BODY + next + (format_length + 3) / 4;
    KSD_UNROLL for (ksd_u32 i = 0; i < count; ++i) words += (arguments[i].length + 3) / 4;
    KSD_GLOBAL ksd_u32 *record = ksd_begin(buffer, launch, kind, words);
    if (!record) return;

    KSD_GLOBAL ksd_u32 *body = record + KSD_BODY;
    body[0] = 4 * next;
    next += ksd_put_text(body + next, format, format_length);
    KSD_UNROLL for (ksd_u32 i = 0; i < count; ++i) {
        const ksd_u32 slot = 2 + 2 * i;
        const ksd_u64 bits = arguments[i].length ? 4 * (next - slot) : arguments[i].bits;
        body[slot] = (ksd_u32)bits;
        body[slot + 1] = (ksd_u32)(bits >> 32);
        next += ksd_put_text(body + next, arguments[i].text, arguments[i].length);
    }
    ksd_finish(record, kind, words);
}

// Defines a function that dumps a tensor from one address space.
#define KSD_DEFINE_TENSOR(name, space)                                                                       \
    KSD_FUNCTION void name(KSD_GLOBAL ksd_u32 *buffer, ksd_u32 launch, ksd_u32 label,                        \
                           space const void *data, ksd_u32 position, ksd_u32 type, ksd_u64 bytes,            \
                           const ksd_u64 *extents, ksd_u32 rank) {                                           \
        /* Too large for any buffer, yet too small to overflow: a negative extent is counted as lost. */     \
        const ksd_u64 huge = 0x7fffffffu;                                                                    \
        for (ksd_u32 axis = 0; axis < rank; ++axis) {                                                        \
            bytes = (bytes < huge ? bytes : huge) * (extents[axis] < huge ? extents[axis] : huge);           \
        }                                                                                                    \
        const ksd_u64 words = KSD_BODY + 5 + rank + (bytes + 3) / 4;                                         \
        KSD_GLOBAL ksd_u32 *record = ksd_begin(buffer, launch, KSD_TENSOR, words);                           \
        if (!record) return;                                                                                 \
        KSD_GLOBAL ksd_u32 *body = record + KSD_BODY;                                                        \
        body[0] = label;                                                                                     \
        body[1] = type;                                                                                      \
        body[2] = position;                                                                                  \
        body[3] = (ksd_u32)bytes;                                                                            \
        body[4] = rank;                                                                                      \
        for (ksd_u32 axis = 0; axis < rank; ++axis) body[5 + axis] = (ksd_u32)extents[axis];                 \
        for (ksd_u32 at = 0; at < bytes; at += 4) {                                                          \
            KSD_PACK(body[5 + rank + at / 4], (space const char *)data + at, bytes - at);                    \
        }                                                                                                    \
        ksd_finish(record, KSD_TENSOR, words);                                                               \
    }

KSD_FUNCTION void ksd_timestamp(KSD_GLOBAL ksd_u32 *buffer, ksd_u32 launch, ksd_u32 id, ksd_u64 clock) {
    KSD_GLOBAL ksd_u32 *record = ksd_begin(buffer, launch, KSD_TIMESTAMP, KSD_BODY + 3);
    if (!record) return;
    record[KSD_BODY] = id;
    record[KSD_BODY + 1] = (ksd_u32)clock;
    record[KSD_BODY + 2] = (ksd_u32)(clock >> 32);
    ksd_finish(record, KSD_TIMESTAMP, KSD_BODY + 3);
}

#endif
