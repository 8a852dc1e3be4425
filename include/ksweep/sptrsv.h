/* Sparse triangular solve: x for L x = b. See kernel.h for the rules that all kernels follow. */
#ifndef KSWEEP_SPTRSV_H
#define KSWEEP_SPTRSV_H

#include <ksweep/matrix.h>

/* L is square and lower triangular. Every row's last entry is its diagonal, which is not zero. */
typedef struct ksweep_sptrsv {
    int32_t rows, nnz;     /* nnz counts the diagonal */
    ksweep_csr l;          /* on the kernel's device */
    ksweep_csr host;       /* the same in host memory, for analysing in ksweep_prepare */
    const ksweep_value *b; /* on the device; its values change after ksweep_prepare */
    ksweep_value *x;       /* on the device; holds NaN, zeros or an old result */
} ksweep_sptrsv;

KSWEEP_KERNEL_FUNCTIONS(ksweep_sptrsv);

#endif
