/* The lower rungs of the ladder. Each adds one idea to the one before. All are plain C for the
 * baseline instruction set, with whatever the compiler makes of it. */
#pragma once

#include "ops/cpu/processor.h"
#include "ops/gemm/cpu/micro.h"
#include "ops/memory.h"

/* Rows [row, row_end) of C, columns [col, col_end), get the terms [term, term_end) added. */
typedef struct {
    int64_t row, row_end, col, col_end, term, term_end;
} Region;

typedef struct {
    const char *name;
    void (*add)(const Gemm *p, Region block);
    bool threaded, blocked;
} Rung;

/* The inner loop walks down a column of B, and so uses one element of each cache line. */
static void add_by_columns(const Gemm *p, Region block) {
    for (int64_t i = block.row; i < block.row_end; i++)
        for (int64_t j = block.col; j < block.col_end; j++) {
            ksweep_value sum = 0;
            for (int64_t l = block.term; l < block.term_end; l++)
                sum += p->a[i * p->lda + l] * p->b[l * p->ldb + j];
            p->c[i * p->ldc + j] += sum;
        }
}

static void add_by_rows(const Gemm *p, Region block) {
    for (int64_t i = block.row; i < block.row_end; i++)
        for (int64_t l = block.term; l < block.term_end; l++) {
            const ksweep_value a = p->a[i * p->lda + l], *restrict b = &p->b[l * p->ldb];
            ksweep_value *restrict c = &p->c[i * p->ldc];
            for (int64_t j = block.col; j < block.col_end; j++)
                c[j] += a * b[j];
        }
}

/* C is loaded and stored a quarter as often. */
static void add_unrolled(const Gemm *p, Region block) {
    const int64_t ldb = p->ldb, end = block.term_end - (block.term_end - block.term) % 4;
    for (int64_t i = block.row; i < block.row_end; i++)
        for (int64_t l = block.term; l < end; l += 4) {
            const ksweep_value *restrict a = &p->a[i * p->lda + l], *restrict b = &p->b[l * ldb];
            ksweep_value *restrict c = &p->c[i * p->ldc];
            for (int64_t j = block.col; j < block.col_end; j++)
                c[j] += (a[0] * b[j] + a[1] * b[ldb + j]) +
                        (a[2] * b[2 * ldb + j] + a[3] * b[3 * ldb + j]);
        }
    block.term = end;
    add_by_rows(p, block);
}

enum { TILE_ROWS = 2, TILE_VECTORS = 4, TILE_COLS = TILE_VECTORS * 16 / sizeof(ksweep_value) };
typedef ksweep_value TileVector
    __attribute__((vector_size(16), aligned(sizeof(ksweep_value)), may_alias));

static void add_tile(const Gemm *p, Region block, int64_t i, int64_t j) {
    TileVector sums[TILE_ROWS][TILE_VECTORS] = {{{0}}};
    for (int64_t l = block.term; l < block.term_end; l++)
        for (int r = 0; r < TILE_ROWS; r++)
            for (int v = 0; v < TILE_VECTORS; v++)
                sums[r][v] +=
                    p->a[(i + r) * p->lda + l] * ((const TileVector *)&p->b[l * p->ldb + j])[v];
    for (int r = 0; r < TILE_ROWS; r++)
        for (int v = 0; v < TILE_VECTORS; v++)
            ((TileVector *)&p->c[(i + r) * p->ldc + j])[v] += sums[r][v];
}

/* A tile of C stays in registers, and each vector of B serves several rows. */
static void add_tiles(const Gemm *p, Region block) {
    Region right = block, below = block;
    right.col = below.col_end = block.col_end - (block.col_end - block.col) % TILE_COLS;
    below.row = block.row_end - (block.row_end - block.row) % TILE_ROWS;
    for (int64_t i = block.row; i < below.row; i += TILE_ROWS)
        for (int64_t j = block.col; j < right.col; j += TILE_COLS)
            add_tile(p, block, i, j);
    add_unrolled(p, right);
    add_unrolled(p, below);
}

static const Rung rungs[] = {
    {"naive", add_by_columns, false, false}, {"threaded", add_by_columns, true, false},
    {"reordered", add_by_rows, true, false}, {"blocked", add_by_rows, true, true},
    {"unrolled", add_unrolled, true, true},  {"vector", add_tiles, true, true},
};

typedef struct {
    Gemm shape;
    const Rung *rung;
    int shares;
    int64_t terms, cols; /* of a block of B */
} LoopsPlan;

static void run_loops(const ksweep_plan *plan, const Operands *operands) {
    const LoopsPlan *loops = plan->state;
    const Gemm p = gemm_on(loops->shape, operands);
    const int shares = loops->shares;
#pragma omp parallel for num_threads(shares) if (shares > 1)
    for (int share = 0; share < shares; share++) {
        const int64_t first = p.m * share / shares, end = p.m * (share + 1) / shares;
        for (int64_t i = first; i < end; i++)
            memset(&p.c[i * p.ldc], 0, p.n * sizeof *p.c);
        for (int64_t j = 0; j < p.n; j += loops->cols)
            for (int64_t l = 0; l < p.k; l += loops->terms) {
                const int64_t col_end = least(j + loops->cols, p.n);
                const int64_t term_end = least(l + loops->terms, p.k);
                loops->rung->add(&p, (Region){first, end, j, col_end, l, term_end});
            }
    }
}

/* NULL where the name is none of these. */
static const Rung *find_rung(const char *name) {
    for (size_t i = 0; i < sizeof rungs / sizeof *rungs; i++)
        if (strcmp(rungs[i].name, name) == 0)
            return &rungs[i];
    return NULL;
}

static void prepare_loops(ksweep_plan *plan, const Gemm *shape, const Rung *rung) {
    LoopsPlan *loops = KEEP(plan, LoopsPlan, 1);
    *loops = (LoopsPlan){*shape, rung, rung->threaded ? plan->threads : 1, shape->k, shape->n};
    if (rung->blocked) {
        loops->terms = 32;
        loops->cols = cache_bytes(2) / 4 / loops->terms / 64 * LINE;
    }
    plan->state = loops;
    plan->run = run_loops;
}
