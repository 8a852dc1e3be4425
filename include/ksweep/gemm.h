/* Dense matrix times matrix: C = A B. See kernel.h for the rules that all kernels follow. */
#ifndef KSWEEP_GEMM_H
#define KSWEEP_GEMM_H

#include <ksweep/kernel.h>

/* All three are on the kernel's device, by rows: element (i, j) of C is c[i * ldc + j]. A and B
 * change after ksweep_prepare, so any packing belongs in ksweep_run. What lies between one row's
 * end and the next row's start is NaN, and must stay as it is. */
typedef struct ksweep_gemm {
    int64_t m, n, k; /* C is m by n, A is m by k, and B is k by n */
    int64_t lda, ldb, ldc;
    const ksweep_value *a, *b;
    ksweep_value *c; /* holds NaN or an old result, so write every element */
} ksweep_gemm;

KSWEEP_KERNEL_FUNCTIONS(ksweep_gemm);

#endif
