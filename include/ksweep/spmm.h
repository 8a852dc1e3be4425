/* Sparse matrix times dense matrix: Y = A X. See kernel.h for the rules that all kernels follow.
 *
 * The problem is that of spmv.h, with `width` elements in each row of x and of y. Both are stored
 * by rows, with no gaps: element k of row i is y[(int64_t)i * width + k]. Sum in ksweep_sum. */
#ifndef KSWEEP_SPMM_H
#define KSWEEP_SPMM_H

#include <ksweep/spmv.h>

typedef ksweep_spmv ksweep_spmm;

#endif
