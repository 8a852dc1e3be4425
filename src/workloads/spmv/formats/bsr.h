/* CSR whose entries are dense square blocks, each stored row by row. */
#pragma once

#include "workloads/spmv/formats/common.h"

enum { BSR_LARGEST_SIDE = 8 };

typedef struct {
    int32_t side, blocks;
    int32_t *row_start, *columns;
    ksweep_value *values;
} Bsr;

/* Merges the rows of one block row, and returns its number of blocks. Writes them too, once the
 * format has its arrays. */
static inline int32_t bsr_merge(const ksweep_csr *a, const Bsr *bsr, int32_t block_row) {
    const int32_t side = bsr->side, *starts = a->row_start + (size_t)block_row * side;
    int32_t next[BSR_LARGEST_SIDE];
    for (int32_t r = 0; r < side; r++)
        next[r] = starts[r];
    for (int32_t count = 0;; count++) {
        int32_t least = INT32_MAX;
        for (int32_t r = 0; r < side; r++)
            least = next[r] < starts[r + 1] && a->columns[next[r]] < least ? a->columns[next[r]]
                                                                           : least;
        if (least == INT32_MAX)
            return count;
        size_t block = bsr->values ? bsr->row_start[block_row] + count : 0;
        least -= least % side;
        if (bsr->values)
            bsr->columns[block] = least / side;
        for (int32_t r = 0; r < side; r++)
            for (; next[r] < starts[r + 1] && a->columns[next[r]] < least + side; next[r]++)
                if (bsr->values)
                    bsr->values[(block * side + r) * side + a->columns[next[r]] - least] =
                        a->values[next[r]];
    }
}

static inline void bsr_pass(const ksweep_spmv *problem, Bsr *bsr) {
#pragma omp parallel for schedule(dynamic, 256) if (problem->nnz > FORMATS_PARALLEL_FROM)
    for (int32_t row = 0; row < problem->rows / bsr->side; row++) {
        int32_t count = bsr_merge(&problem->host, bsr, row);
        if (!bsr->values)
            bsr->row_start[row + 1] = count;
    }
}

static inline double bsr_bytes(const Bsr *bsr) {
    return (double)bsr->blocks *
           (double)(sizeof(int32_t) + sizeof(ksweep_value) * bsr->side * bsr->side);
}

/* With the side that takes least memory, among those that divide the matrix. */
static inline Bsr format_bsr(ksweep_context *context, const ksweep_spmv *problem) {
    Bsr best = {0, 0, NULL, NULL, NULL};
    for (int32_t side = 2; side <= BSR_LARGEST_SIDE; side++) {
        if (problem->rows % side || problem->cols % side)
            continue;
        Bsr bsr = {side, 0, FORMAT_ARRAY(context, int32_t, problem->rows / side + 1), NULL, NULL};
        bsr_pass(problem, &bsr);
        for (int32_t row = 0; row < problem->rows / side; row++)
            bsr.blocks = bsr.row_start[row + 1] += bsr.row_start[row];
        best = !best.side || bsr_bytes(&bsr) < bsr_bytes(&best) ? bsr : best;
    }
    if (!best.side || !best.blocks)
        ksweep_skip(context,
                    "it has no blocks: none of side 2 to %d divides the matrix, or it is empty",
                    BSR_LARGEST_SIDE);
    int64_t slots = (int64_t)best.blocks * best.side * best.side;
    format_check_fill(context, problem, slots);
    best.columns = FORMAT_ARRAY(context, int32_t, best.blocks);
    best.values = FORMAT_ARRAY(context, ksweep_value, slots);
    bsr_pass(problem, &best);
    return best;
}
