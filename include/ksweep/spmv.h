/* Sparse matrix times vector: y = A x. See kernel.h for the rules that all kernels follow. */
#ifndef KSWEEP_SPMV_H
#define KSWEEP_SPMV_H

#include <ksweep/matrix.h>

typedef struct ksweep_spmv {
    int32_t rows, cols, nnz;
    ksweep_csr a;          /* on the kernel's device */
    ksweep_csr host;       /* the same in host memory, for converting in ksweep_prepare */
    const ksweep_value *x; /* on the device; its values change after ksweep_prepare */
    ksweep_value *y;       /* on the device; holds NaN or an old result, so write every row */
} ksweep_spmv;

KSWEEP_KERNEL_FUNCTIONS(ksweep_spmv);

#endif
