/* Sparse matrix times vector: y = A x. See kernel.h for the rules that all kernels follow. */
#ifndef KSWEEP_SPMV_H
#define KSWEEP_SPMV_H

#include <ksweep/kernel.h>

/* Row i has entries row_start[i] to row_start[i + 1] - 1, in ascending order of column, with no
 * column twice. Indexes start at 0. Rows may be empty. */
typedef struct ksweep_csr {
    const int32_t *row_start;
    const int32_t *columns;
    const ksweep_value *values;
} ksweep_csr;

typedef struct ksweep_spmv {
    int32_t rows, cols, nnz;
    ksweep_csr a;          /* on the kernel's device */
    ksweep_csr host;       /* the same in host memory, for converting in ksweep_prepare */
    const ksweep_value *x; /* on the device; its values change after ksweep_prepare */
    ksweep_value *y;       /* on the device; holds NaN or an old result, so write every row */
} ksweep_spmv;

#ifndef KSWEEP_ITSELF
KSWEEP_ENTRY void ksweep_prepare(ksweep_context *context, const ksweep_spmv *problem);
KSWEEP_ENTRY void ksweep_run(ksweep_context *context, const ksweep_spmv *problem);
KSWEEP_ENTRY void ksweep_release(ksweep_context *context);
#endif

#endif
