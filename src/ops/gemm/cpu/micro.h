/* The micro-kernels of every instruction set, and what they are handed. */
#pragma once

#include "ops/gemm/gemm.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum { MOST_ROWS = 8, MOST_VECTORS = 4, DOT_ROWS = 4, DOT_COLS = MOST_VECTORS };
enum { LINE = 64 / sizeof(ksweep_value), AHEAD = 8, PACK_AHEAD = 4 };

typedef struct {
    const ksweep_value *a, *b;
    ksweep_value *c;
    int64_t lda, ldb, ldc, k;
    int last;                   /* lanes of a partial tile's last vector */
    bool add;                   /* to what C holds */
    int next_lines;             /* to prefetch, in each row of... */
    const ksweep_value *next_a; /* ...what comes next of A. NULL where all is in cache */
} Tile;

typedef void MicroKernel(const Tile *tile);

typedef struct {
    int lanes;
    int rows[MOST_VECTORS]; /* of the tallest tile of each width; 0 where there is none */
    void (*pack)(const ksweep_value *b, int64_t ldb, int64_t k, int64_t cols, int64_t width,
                 ksweep_value *to);
    /* By rows and vectors, less 1 each; for `dots`, by rows and columns. */
    struct {
        MicroKernel *whole, *partial, *dots;
    } of[MOST_ROWS][MOST_VECTORS];
} Kernels;

static inline int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t pieces(int64_t whole, int64_t piece) {
    return (whole + piece - 1) / piece;
}

#ifdef KSWEEP_F32
#define OF_PRECISION(intrinsic) intrinsic##_ps
#else
#define OF_PRECISION(intrinsic) intrinsic##_pd
#endif
#ifdef __clang__ /* which would take a count as an order to unroll before it knows the bounds */
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 24")
#endif
#define EACH_WIDTH(DO, rows) DO(rows, 1) DO(rows, 2) DO(rows, 3) DO(rows, 4)
#define TWO_HEIGHTS(DO, a, b) EACH_WIDTH(DO, a) EACH_WIDTH(DO, b)
#define EACH_SHAPE(DO) \
    TWO_HEIGHTS(DO, 1, 2) TWO_HEIGHTS(DO, 3, 4) TWO_HEIGHTS(DO, 5, 6) TWO_HEIGHTS(DO, 7, 8)

#define ISA_TEMPLATE "ops/gemm/cpu/tiles.h"
#include "device/each_isa.h"
