// The layout of a dump buffer, in 32-bit words. It is private to these headers and libkernscope-dump,
// which refuses headers of another version. crates/abi/dump/src/buffer.rs is the reading side.
//
//   | header | spare, for one assert that found no room | records, then zeros |

#ifndef KERNSCOPE_DETAIL_DUMP_BUFFER_H
#define KERNSCOPE_DETAIL_DUMP_BUFFER_H

// Build with -DKERNSCOPE_DUMP=0 to remove every call, and the need for the library.
#ifndef KERNSCOPE_DUMP
#define KERNSCOPE_DUMP 1
#endif

#define KSD_VERSION 1u

// Where things are. The words from KSD_CURSOR on are zeroed after each save.
#define KSD_KINDS 0u
#define KSD_CAPACITY 1u
#define KSD_LAUNCH 2u // OpenCL only: CUDA and HIP pass it to the kernel.
#define KSD_CURSOR 3u
#define KSD_LOST_LOW 4u
#define KSD_LOST_HIGH 5u
#define KSD_NO_CLOCK 6u
#define KSD_SPARE_TAKEN 7u
#define KSD_RESCUE 8u
#define KSD_SPARE 16u
#define KSD_RECORDS 4096u

// In KSD_CURSOR: a failed assert is ending the kernel.
#define KSD_CLOSED 0x80000000u

// In KSD_RESCUE.
#define KSD_RESCUE_BEGUN 1u
#define KSD_RESCUE_DONE 2u

// A record starts with its kind << KSD_KIND_SHIFT | its words, then the launch, the block's linear
// index, the grid's x and y extents, the thread's x | y << 16, and its z. Bit `kind` of KSD_KINDS
// is set if the kind is wanted.
#define KSD_KIND_SHIFT 28u
#define KSD_LONGEST_RECORD 0x0fffffffu
#define KSD_BODY 7u

#define KSD_PRINTF 0u    // The body is the call as Ascend lays it out: format's offset, slots, texts.
#define KSD_ASSERT 1u    // The same.
#define KSD_TENSOR 2u    // Label, type, position, bytes, rank, the extents, the data.
#define KSD_TIMESTAMP 3u // Id, low and high half of the clock.
#define KSD_END 4u       // No more records: the next one did not fit.

// What the reader takes in one message, less room for the file's own fields.
#define KSD_LONGEST_MESSAGE 262000u

// Ascend's codes for positions and types.
#define KSD_GLOBAL_MEMORY 0u
#define KSD_SHARED_MEMORY 1u
#define KSD_PRIVATE_MEMORY 8u

#define KSD_FLOAT32 0u
#define KSD_FLOAT16 1u
#define KSD_INT8 2u
#define KSD_INT32 3u
#define KSD_UINT8 4u
#define KSD_INT16 6u
#define KSD_UINT16 7u
#define KSD_UINT32 8u
#define KSD_INT64 9u
#define KSD_UINT64 10u
#define KSD_FLOAT64 11u
#define KSD_BOOL 12u
#define KSD_BFLOAT16 27u
#define KSD_FLOAT8_E5M2 35u
#define KSD_FLOAT8_E4M3FN 36u

#endif
