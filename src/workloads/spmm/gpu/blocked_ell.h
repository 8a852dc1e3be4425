/* cuSPARSE's Blocked-ELL: each row of square blocks is padded to the same number of them. Their
 * values form one dense matrix, by rows. Padding has the column -1. */
#pragma once

#include "workloads/spmv/formats/common.h"

#include <ksweep/spmm.h>
#include <string.h>

enum { ELL_LARGEST_SIDE = 32 };

typedef struct {
    int32_t side, across; /* of a block; blocks in each row of them */
    int32_t *columns;
    ksweep_value *values;
} BlockedEll;

/* Merges the rows of one row of blocks, and returns its number of blocks. Writes them too, once the
 * format has its arrays. */
static inline int32_t blocked_ell_merge(const ksweep_csr *a, const BlockedEll *ell,
                                        size_t block_row) {
    const int32_t side = ell->side, *ends = a->row_start + block_row * side + 1;
    int32_t next[ELL_LARGEST_SIDE];
    memcpy(next, ends - 1, side * sizeof *next);
    for (int32_t count = 0;; count++) {
        int32_t block = INT32_MAX;
        for (int32_t r = 0; r < side; r++)
            if (next[r] < ends[r] && a->columns[next[r]] / side < block)
                block = a->columns[next[r]] / side;
        if (block == INT32_MAX)
            return count;
        if (ell->columns)
            ell->columns[block_row * ell->across + count] = block;
        for (int32_t r = 0; r < side; r++) {
            const size_t place = ((block_row * side + r) * ell->across + count) * side;
            for (; next[r] < ends[r] && a->columns[next[r]] / side == block; next[r]++)
                if (ell->values)
                    ell->values[place + a->columns[next[r]] % side] = a->values[next[r]];
        }
    }
}

static inline int32_t blocked_ell_pass(const ksweep_spmm *problem, const BlockedEll *ell) {
    int32_t most = 0;
#pragma omp parallel for schedule(dynamic, 64) \
    reduction(max                              \
              : most) if (problem->nnz > FORMATS_PARALLEL_FROM)
    for (int32_t block_row = 0; block_row < problem->rows / ell->side; block_row++) {
        const int32_t count = blocked_ell_merge(&problem->host, ell, block_row);
        most = count > most ? count : most;
    }
    return most;
}

/* Tensor cores want large blocks, so the side doubles while that adds under half as many values. */
static inline BlockedEll format_blocked_ell(ksweep_context *context, const ksweep_spmm *problem) {
    BlockedEll best = {0};
    for (int32_t side = 2; side <= ELL_LARGEST_SIDE; side *= 2) {
        if (problem->rows % side || problem->cols % side)
            break;
        const int32_t across = blocked_ell_pass(problem, &(BlockedEll){side});
        if (best.side && across >= 0.75 * best.across)
            break;
        best = (BlockedEll){side, across};
    }
    if (!best.across)
        ksweep_skip(context, "it has no blocks: a side of the matrix is odd, or it is empty");
    const int64_t slots = (int64_t)problem->rows * best.across * best.side;
    const int64_t blocks = slots / best.side / best.side;
    format_check_fill(context, problem, slots);
    best.columns = memset(FORMAT_ARRAY(context, int32_t, blocks), 0xff, blocks * sizeof(int32_t));
    best.values = FORMAT_ARRAY(context, ksweep_value, slots);
    blocked_ell_pass(problem, &best);
    return best;
}
