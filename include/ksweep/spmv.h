/* Sparse matrix times vector: y = A x. See kernel.h for the rules that all kernels follow.
 *
 * In a case with `transpose`, A is the transpose of the input, and all of the fields down to y
 * describe that. So a kernel is right for such a case without knowing of it. One that multiplies
 * without a transposed copy reads `stored` instead of `a`. */
#ifndef KSWEEP_SPMV_H
#define KSWEEP_SPMV_H

#include <ksweep/matrix.h>

typedef struct ksweep_spmv {
    int32_t rows, cols, nnz;
    ksweep_csr a;          /* on the kernel's device */
    ksweep_csr host;       /* the same in host memory, for converting in ksweep_prepare */
    const ksweep_value *x; /* on the device; its values change after ksweep_prepare */
    ksweep_value *y;       /* on the device; holds NaN or an old result, so write every row */

    int32_t width;     /* 1, but see spmm.h */
    int32_t transpose; /* 0 or 1 */
    ksweep_csr stored; /* with `transpose`: the input, which has `cols` rows, on the device */
} ksweep_spmv;

KSWEEP_KERNEL_FUNCTIONS(ksweep_spmv);

#endif
