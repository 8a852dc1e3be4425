/* Small products, whose operands are in cache, and whose time goes to edges and overheads.
 *
 * The plan is a list of calls, each for a strip of columns of C. No access is masked, which is slow
 * on some processors. Instead, a row's last vector moves left to end at the last column, and
 * computes some columns again; a row shorter than a vector is two halves that overlap. Last columns
 * that fill half a vector or less are folded: the spare lanes take further terms of the same sums.
 */
#pragma once

#include "ops/gemm/cpu/micro.h"

#include <string.h>

enum { STRIP_ROWS = 16, FOLDED_ROWS = 8, MOST_FOLD = 8, SMALL_TERMS = 256, MOST_CALLS = 32 };
enum { MOST_HELD = 24, HELD_IN_ONE_CHAIN = 11 };

typedef struct {
    int64_t lda, ldb, ldc, k, rows;
    int64_t last; /* the column at which the last vector, or half, starts */
} Strip;

/* Its state is a Strip, and the other pointers are to the strip's own first elements. */
typedef SmallProduct StripKernel;

/* A width is in vectors, and 0 stands for two halves. */
typedef struct {
    int lanes, widest, deepest_held;
    int tallest[MOST_VECTORS + 1];                    /* by width */
    StripKernel *plain[STRIP_ROWS][MOST_VECTORS + 1]; /* by a tile's rows less 1, and width */
    StripKernel *held[MOST_HELD][2];                  /* by the terms less 1, and width */
    StripKernel *folded[3];                           /* 2, 4 and 8 times */
} StripKernels;

/* An integer as wide as an element. */
#ifdef KSWEEP_F32
typedef int32_t Index;
#else
typedef int64_t Index;
#endif

/* Keeps the compiler from deriving a pointer for each row, for which it has too few registers. */
#define HIDE(pointer) __asm__("" : "+r"(pointer))

#define FOUR(EACH, DO, a, b, c, d) \
    EACH(DO, a)                    \
        EACH(DO, b)                \
            EACH(DO, c)            \
                EACH(DO, d)
#define UP_TO_8(EACH, DO) FOUR(EACH, DO, 1, 2, 3, 4) FOUR(EACH, DO, 5, 6, 7, 8)
#define UP_TO_16(EACH, DO) \
    UP_TO_8(EACH, DO) FOUR(EACH, DO, 9, 10, 11, 12) FOUR(EACH, DO, 13, 14, 15, 16)
#define UP_TO_24(EACH, DO) \
    UP_TO_16(EACH, DO) FOUR(EACH, DO, 17, 18, 19, 20) FOUR(EACH, DO, 21, 22, 23, 24)
#define STRIP_WIDTHS(DO, rows) DO(rows, 0) EACH_WIDTH(DO, rows)
#define HELD_WIDTHS(DO, terms) DO(terms, 0) DO(terms, 1)
#define EACH_STRIP(DO) UP_TO_16(STRIP_WIDTHS, DO)
#define EACH_HELD(DO) UP_TO_24(HELD_WIDTHS, DO)

#define ISA_TEMPLATE "ops/gemm/cpu/strips.h"
#include "device/each_isa.h"

typedef struct {
    StripKernel *kernel;
    Strip strip;
    int64_t a_at, b_at, c_at;
} StripCall;

typedef struct {
    int count; /* 0 where the product is not for this method */
    int fold;  /* of the last columns; 1 where they are not folded */
    Isa isa;
    StripCall calls[MOST_CALLS];
} SmallPlan;

/* Its state is a SmallPlan. */
static INLINE ksweep_status small_run(const void *state, const void *a, const void *b, void *c) {
    const SmallPlan *plan = state;
    const ksweep_value *whole_a = a, *whole_b = b;
    ksweep_value *whole_c = c;
    for (const StripCall *call = plan->calls; call < plan->calls + plan->count; call++)
        call->kernel(&call->strip, whole_a + call->a_at, whole_b + call->b_at,
                     whole_c + call->c_at);
    return KSWEEP_SUCCESS;
}

static void add_call(SmallPlan *plan, StripKernel *kernel, const Gemm *p, int64_t row, int64_t rows,
                     int64_t col, int64_t last) {
    const Strip strip = {p->lda, p->ldb, p->ldc, p->k, rows, last};
    plan->calls[plan->count++] = (StripCall){kernel, strip, row * p->lda, col, row * p->ldc + col};
}

/* Where the rows do not divide evenly, it takes two calls, whose tiles differ by one row. */
static void add_strip(SmallPlan *plan, const StripKernels *kernels, const Gemm *p, int64_t col,
                      int64_t cols) {
    const bool halves = cols < kernels->lanes;
    const int64_t width = halves ? 0 : pieces(cols, kernels->lanes);
    const int64_t last = cols - (halves ? kernels->lanes / 2 : kernels->lanes);
    if (width <= 1 && p->k <= kernels->deepest_held) {
        add_call(plan, kernels->held[p->k - 1][width], p, 0, p->m, col, last);
        return;
    }
    const int64_t tiles = pieces(p->m, kernels->tallest[width]);
    const int64_t height = p->m / tiles;
    const int64_t taller_rows = p->m % tiles * (height + 1);
    if (taller_rows > 0)
        add_call(plan, kernels->plain[height][width], p, 0, taller_rows, col, last);
    add_call(plan, kernels->plain[height - 1][width], p, taller_rows, p->m - taller_rows, col,
             last);
}

/* How many times to fold the last columns. */
static int fold_for(const Gemm *p, int lanes) {
    const int64_t odd = p->n % lanes;
    if (odd == 0 || p->m < FOLDED_ROWS)
        return 1;
    int fold = 1;
    while (2 * fold * odd <= lanes && 2 * fold <= least(MOST_FOLD, p->k))
        fold *= 2;
    if (p->n < lanes / fold)
        return 1;
    /* In multiply-adds. Folding is bound by loads, and pays for weaving B and for adding lanes. */
    const int64_t unit = fold < FOLDED_ROWS ? FOLDED_ROWS / 2 : FOLDED_ROWS;
    const int64_t rows = pieces(p->m, unit) * unit;
    const int64_t cost = rows * (pieces(p->k, fold) * 6 / 5 + 4) + p->k * 3 / 2 + 90;
    return cost < p->m * p->k ? fold : 1;
}

/* The widest whose vector a row fills at least by half. */
static Isa isa_for(const Gemm *p, const StripKernels *const *all) {
    Isa isa = isa_widest();
    if (isa == ISA_AVX512 && 2 * p->n <= all[isa]->lanes)
        isa = ISA_FMA;
    if (isa != ISA_NEON && 2 * p->n < all[isa]->lanes)
        isa = ISA_SSE;
    return isa;
}

/* Leaves the plan empty unless a strip of B fits the first-level cache. */
static void small_plan(SmallPlan *plan, const Gemm *p, int64_t l1_bytes) {
    static const StripKernels *const all[ISAS] = ISA_TABLE(strip_kernels);
    const Isa isa = isa_for(p, all);
    const StripKernels *kernels = all[isa];
    const int lanes = kernels->lanes;
    const int fold = fold_for(p, lanes);
    const int64_t cols = fold > 1 ? p->n - p->n % lanes : p->n;
    const int64_t vectors = pieces(cols, lanes);
    const int64_t strips = pieces(vectors, kernels->widest);
    const int64_t row_bytes = least(vectors, kernels->widest) * lanes * (int64_t)sizeof *p->b;
    *plan = (SmallPlan){.fold = fold, .isa = isa};
    if (p->n * 2 < lanes || p->k > SMALL_TERMS || p->k * row_bytes > l1_bytes * 3 / 4 ||
        2 * strips >= MOST_CALLS)
        return;

    /* Widths differ by one vector at most. The last is a wide one, so it has a vector to overlap.
     */
    for (int64_t i = 0; i < strips; i++) {
        const int64_t col = vectors * i / strips * lanes;
        const int64_t end = least(vectors * (i + 1) / strips * lanes, cols);
        add_strip(plan, kernels, p, col, end - col);
    }
    if (fold > 1)
        add_call(plan, kernels->folded[__builtin_ctz(fold) - 1], p, 0, p->m, p->n - lanes / fold,
                 0);
}
