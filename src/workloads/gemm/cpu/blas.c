#include <ksweep/gemm.h>

#include "workloads/blas.h"

enum { ROW_MAJOR = 101, NOT_TRANSPOSED = 111 };

typedef struct {
    void (*gemm)(int layout, int a_is, int b_is, int m, int n, int k, ksweep_value alpha,
                 const ksweep_value *a, int lda, const ksweep_value *b, int ldb, ksweep_value beta,
                 ksweep_value *c, int ldc);
} Library;

void ksweep_prepare(ksweep_context *context, const ksweep_gemm *p) {
    Library *library = ksweep_state(context, sizeof *library);
    if (!BLAS_FIND(blas_open(context), library->gemm, BLAS_NAME("gemm")))
        ksweep_fail(context, "%s has no " BLAS_NAME("gemm"), context->library);
}

void ksweep_run(ksweep_context *context, const ksweep_gemm *p) {
    ((Library *)context->state)
        ->gemm(ROW_MAJOR, NOT_TRANSPOSED, NOT_TRANSPOSED, (int)p->m, (int)p->n, (int)p->k, 1, p->a,
               (int)p->lda, p->b, (int)p->ldb, 0, p->c, (int)p->ldc);
}
