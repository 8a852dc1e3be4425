/* C = A B on a GPU, a thread for each element. <ksweep/gemm.h> describes the problem, and
 * <ksweep/kernel.h> the rules. ksweep_value is float or double. */
#include <ksweep/gemm.h>

#ifndef SIDE /* sweep.cfg tunes it */
#define SIDE 16
#endif

static __global__ void multiply(ksweep_gemm p, int64_t across) {
    int64_t i = blockIdx.x / across * SIDE + threadIdx.y,
            j = blockIdx.x % across * SIDE + threadIdx.x;
    if (i < p.m && j < p.n) {
        ksweep_value sum = 0;
        for (int64_t l = 0; l < p.k; l++)
            sum += p.a[i * p.lda + l] * p.b[l * p.ldb + j];
        p.c[i * p.ldc + j] = sum;
    }
}

/* The call that is checked and timed. Launch on context->stream, and do not wait for it. */
void ksweep_run(ksweep_context *context, const ksweep_gemm *p) {
    int64_t down = (p->m + SIDE - 1) / SIDE, across = (p->n + SIDE - 1) / SIDE;
    multiply<<<down * across, dim3(SIDE, SIDE), 0, context->stream>>>(*p, across);
}
