/* The functions that multiply a share, for each instruction set and size of vector. */
#pragma once

#include "device/isa.h"
#include "ops/spmm/cpu/bundles.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#if defined(__x86_64__) && !defined(HALVES)
#define CAN_STREAM 1
#define STREAM(bytes) STREAM_OF(bytes)
#define STREAM_OF(bytes) STREAM_##bytes
#define STREAM_16(to, sums) _mm_stream_ps(to, (__m128)(sums))
#define STREAM_32(to, sums) _mm256_stream_ps(to, (__m256)(sums))
#define STREAM_64(to, sums) _mm512_stream_ps(to, (__m512)(sums))
#else
#define CAN_STREAM 0
#endif

#define UNROLLED _Pragma("GCC unroll 8")

/* The columns whose sums are in registers together. Its pointers are to the first of them. */
typedef struct {
    const char *x;
    char *y;
    ksweep_sum *partial_sums;
    size_t x_bytes, y_bytes, width; /* from row to row */
    size_t last;                    /* the column of its last vector */
    size_t ahead;
} Slab;

static INLINE Slab slab_at(const Dense *dense, const Manner *manner, size_t column, size_t last) {
    return (Slab){(const char *)(dense->x + column),
                  (char *)(dense->y + column),
                  manner->partial_sums + column,
                  dense->x_stride * sizeof(Stored),
                  dense->y_stride * sizeof(Stored),
                  dense->width,
                  last,
                  manner->ahead};
}

/* Into the second cache, which can wait for more lines at once than the first. */
static INLINE void fetch(const char *first, uint32_t row, size_t stride, size_t bytes) {
    UNROLLED for (size_t byte = 0; byte < bytes; byte += LINE_BYTES)
        __builtin_prefetch(first + row * stride + byte, 0, 2);
}

/* The processor finds the matrix's streams by itself, but anew in each page. It cannot foresee the
 * rows of Y, whose order the bundles have changed. */
static INLINE void fetch_streams(const Slab *slab, const Manner *manner, const Share *at,
                                 size_t pieces, size_t bytes) {
    enum { ENTRIES_AHEAD = 512, TARGETS_AHEAD = 32 };
    __builtin_prefetch(at->columns + ENTRIES_AHEAD, 0, 2);
    __builtin_prefetch(at->values + ENTRIES_AHEAD * manner->value_step, 0, 2);
    for (size_t i = 0; i < pieces && !manner->streams; i++)
        fetch(slab->y, at->targets[TARGETS_AHEAD + i], slab->y_bytes, bytes);
}

#define ISA_TEMPLATE "ops/spmm/cpu/sizes.h"
#include "device/each_isa.h"
