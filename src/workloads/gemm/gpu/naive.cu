/* A thread for each element of C. Neighbouring threads read neighbouring elements of B. */
#include "device/cuda/common.cuh"

#include <ksweep/gemm.h>

enum { BLOCK = 256 };

static __global__ void multiply(ksweep_gemm p) {
    const int64_t element = (int64_t)blockIdx.x * BLOCK + threadIdx.x, i = element / p.n,
                  j = element % p.n;
    if (i >= p.m)
        return;
    ksweep_value sum = 0;
    for (int64_t l = 0; l < p.k; l++)
        sum += p.a[i * p.lda + l] * p.b[l * p.ldb + j];
    p.c[i * p.ldc + j] = sum;
}

void ksweep_run(ksweep_context *context, const ksweep_gemm *p) {
    multiply<<<blocks_for(p->m * p->n, BLOCK), BLOCK, 0, context->stream>>>(*p);
}
