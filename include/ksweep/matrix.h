/* Sparse matrices, as kernels and workloads see them. */
#ifndef KSWEEP_MATRIX_H
#define KSWEEP_MATRIX_H

#include <ksweep/kernel.h>

/* Row i has entries row_start[i] to row_start[i + 1] - 1, in ascending order of column, with no
 * column twice. Indexes start at 0. Rows may be empty. */
typedef struct ksweep_csr {
    const int32_t *row_start;
    const int32_t *columns;
    const ksweep_value *values;
} ksweep_csr;

/* The same form, as it was read. Both halves of a symmetric matrix are stored. */
typedef struct ksweep_matrix {
    int32_t rows, cols, nnz;
    const int32_t *row_start, *columns;
    const double *values; /* `parts` numbers an entry, all of them finite */
    int parts;            /* 1, or for a raw workload 0 where every entry is 1 and 2 if complex */
    int32_t longest_row;
    double smallest; /* of the magnitudes that are not 0 */
} ksweep_matrix;

#endif
