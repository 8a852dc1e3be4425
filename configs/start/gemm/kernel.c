/* C = A B on the CPU. <ksweep/gemm.h> describes the problem, and <ksweep/kernel.h> the rules. */
#include <ksweep/gemm.h>

#ifndef DEPTH /* sweep.cfg tunes it */
#define DEPTH 64
#endif

/* The call that is checked and timed. ksweep_value is float or double. */
void ksweep_run(ksweep_context *context, const ksweep_gemm *p) {
#pragma omp parallel
    for (int64_t first = 0; first < p->k; first += DEPTH) {
#pragma omp for schedule(static) nowait
        for (int64_t i = 0; i < p->m; i++) {
            ksweep_value *restrict c = &p->c[i * p->ldc];
            for (int64_t j = 0; !first && j < p->n; j++)
                c[j] = 0;
            for (int64_t l = first; l < first + DEPTH && l < p->k; l++)
                for (int64_t j = 0; j < p->n; j++)
                    c[j] += p->a[i * p->lda + l] * p->b[l * p->ldb + j];
        }
    }
}
