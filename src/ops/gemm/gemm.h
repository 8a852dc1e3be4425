/* C = A B in the file's type, for the host and the GPU. */
#pragma once

#include "ops/plan.h"

#include <ksweep/value.h>

/* In a plan, the pointers are NULL. */
typedef struct {
    int64_t m, n, k;
    int64_t lda, ldb, ldc;
    const ksweep_value *a, *b;
    ksweep_value *c;
} Gemm;

static inline Gemm gemm_requested(const Request *request) {
    const Array *a = &request->in[0], *b = &request->in[1], *c = &request->out[0];
    const Gemm shape = {c->rows, c->cols, a->cols, a->ld, b->ld, c->ld, NULL, NULL, NULL};
    return shape;
}

static inline Gemm gemm_on(Gemm shape, const Operands *operands) {
    shape.a = (const ksweep_value *)operands->in[0];
    shape.b = (const ksweep_value *)operands->in[1];
    shape.c = (ksweep_value *)operands->out[0];
    return shape;
}
