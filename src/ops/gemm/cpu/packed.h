/* The upper rungs of the ladder: one blocking loop over the micro-kernels of tiles.h.
 *
 * Each thread has a part of the product to itself, so none waits for another. It packs a block of B
 * that fills half its L2 cache, and passes all of its rows of A over that, a few at a time. A is
 * read where it lies, since its rows already run the way that the micro-kernel goes.
 *
 * `auto` also leaves B in place where packing would not pay, takes a last few columns by inner
 * products, and keeps a small product on one thread. It gives the smallest to small.h. */
#pragma once

#include "ops/cpu/processor.h"
#include "ops/gemm/cpu/small.h"
#include "ops/memory.h"

typedef struct {
    Gemm shape;
    int64_t a_at, b_at, c_at; /* where it starts in the whole */
    ksweep_value *layer;      /* that it writes in place of C; or NULL */
    SmallPlan small;          /* where that is not empty, the rest is unused */
    const Kernels *kernels;
    int64_t kc, nc; /* the block of B */
    int vectors;    /* of a whole tile */
    int dot_cols;   /* at the end of each row */
    /* The rows go in `panels` of `rows`, of which the first `taller` have one more. */
    int64_t panels, taller;
    int rows;
    ksweep_value *packed, *transposed; /* the first is NULL where B stays in place */
} Part;

typedef struct {
    Gemm shape;
    int count;       /* of parts */
    int layers;      /* the parts of each add up to a C, and the first's is the real one */
    bool shared_sum; /* of the layers, among the threads */
    ksweep_value *other_layers;
    Part parts[];
} Plan;

static MicroKernel *kernel_for(const Kernels *kernels, int rows, int cols, Tile *tile) {
    int before = (cols - 1) >> __builtin_ctz(kernels->lanes);
    tile->last = cols - before * kernels->lanes;
    return tile->last < kernels->lanes ? kernels->of[rows - 1][before].partial
                                       : kernels->of[rows - 1][before].whole;
}

static INLINE void multiply_block(const Part *part, const Gemm *p, int64_t col, int64_t cols,
                                  int64_t term, int64_t terms) {
    const int width = part->vectors * part->kernels->lanes;
    const ksweep_value *a = p->a + term, *b = p->b + term * p->ldb + col;
    ksweep_value *c = p->c + col;
    Tile tile = {.lda = p->lda, .ldb = p->ldb, .ldc = p->ldc, .k = terms, .add = term > 0};
    if (part->packed) {
        part->kernels->pack(b, p->ldb, terms, cols, width, part->packed);
        tile.ldb = width;
        tile.next_lines = (int)pieces(pieces(terms, LINE) + 1, pieces(cols, width));
    }
    for (int64_t panel = 0; panel < part->panels; panel++) {
        const int rows = part->rows + (panel < part->taller);
        tile.a = a;
        a += rows * p->lda;
        tile.next_a = part->packed && terms >= 64 ? a : NULL;
        for (int64_t j = 0; j < cols; j += width) {
            tile.b = part->packed ? part->packed + j * terms : b + j;
            tile.c = c + j;
            MicroKernel *kernel =
                kernel_for(part->kernels, rows, (int)least(width, cols - j), &tile);
            kernel(&tile);
            tile.next_a = tile.next_a ? tile.next_a + tile.next_lines * LINE : NULL;
        }
        c += rows * p->ldc;
    }
}

enum { DOT_TERMS = 4096 };

static void multiply_last_columns(const Part *part, const Gemm *p) {
    const int64_t col = p->n - part->dot_cols;
    for (int64_t term = 0; term < p->k; term += DOT_TERMS) {
        Tile tile = {
            .lda = p->lda, .ldc = p->ldc, .k = least(DOT_TERMS, p->k - term), .add = term > 0};
        tile.ldb = (tile.k / LINE + 1) * LINE;
        for (int j = 0; j < part->dot_cols; j++)
            memset(part->transposed + (j + 1) * tile.ldb - LINE, 0, LINE * sizeof *p->b);
        for (int j = 0; j < part->dot_cols; j++)
            for (int64_t l = 0; l < tile.k; l++)
                part->transposed[j * tile.ldb + l] = p->b[(term + l) * p->ldb + col + j];
        for (int64_t i = 0; i < p->m; i += DOT_ROWS)
            for (int j = 0; j < part->dot_cols; j += DOT_COLS) {
                tile.a = p->a + i * p->lda + term;
                tile.b = part->transposed + j * tile.ldb;
                tile.c = p->c + i * p->ldc + col + j;
                part->kernels
                    ->of[least(DOT_ROWS, p->m - i) - 1][least(DOT_COLS, part->dot_cols - j) - 1]
                    .dots(&tile);
            }
    }
}

static void multiply_part(const Part *part, const Operands *operands) {
    Gemm p = gemm_on(part->shape, operands);
    p.a += part->a_at;
    p.b += part->b_at;
    p.c = (part->layer ? part->layer : p.c) + part->c_at;
    if (part->small.count) {
        small_run(&part->small, p.a, p.b, p.c);
        return;
    }
#ifdef __x86_64__
    /* A thread that has slept may wake with the upper halves of its registers counted as in use,
     * which slows SSE code by a quarter. */
    if (part->kernels == kernels_sse && isa_present(ISA_AVX))
        __asm__ volatile("vzeroupper");
#endif
    for (int64_t col = 0, cols = p.n - part->dot_cols; col < cols; col += part->nc)
        for (int64_t term = 0; term < p.k; term += part->kc)
            multiply_block(part, &p, col, least(part->nc, cols - col), term,
                           least(part->kc, p.k - term));
    if (part->dot_cols)
        multiply_last_columns(part, &p);
}

static void add_layers(const Plan *plan, const Gemm *p, int64_t row) {
    for (int64_t layer = 1; layer < plan->layers; layer++)
        for (int64_t j = 0; j < p->n; j++)
            p->c[row * p->ldc + j] += plan->other_layers[((layer - 1) * p->m + row) * p->n + j];
}

static void run_in_parallel(const ksweep_plan *whole, const Operands *operands) {
    const Plan *plan = whole->state;
    const Gemm p = gemm_on(plan->shape, operands);
#pragma omp parallel for num_threads(whole->threads)
    for (int i = 0; i < plan->count; i++)
        multiply_part(&plan->parts[i], operands);
    if (plan->shared_sum) {
#pragma omp parallel for num_threads(whole->threads)
        for (int64_t row = 0; row < p.m; row++)
            add_layers(plan, &p, row);
    } else if (plan->layers > 1) {
        for (int64_t row = 0; row < p.m; row++)
            add_layers(plan, &p, row);
    }
}

/* For a product in one piece, whose state is that Part. */
static void run_one_part(const ksweep_plan *plan, const Operands *operands) {
    multiply_part(plan->state, operands);
}

static void run_small(const ksweep_plan *plan, const Operands *operands) {
    plan->small_product(plan->state, operands->in[0], operands->in[1], operands->out[0]);
}
