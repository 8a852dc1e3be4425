/* LIBXSMM, of release 1 or 2. Preparing has it generate machine code for this very shape, which a
 * call then enters directly. It goes by columns, so it is asked for the transpose, C' = B' A'. */
#include <ksweep/gemm.h>

#ifndef WITH_LIBXSMM
void ksweep_prepare(ksweep_context *context, const ksweep_gemm *p) {
    ksweep_skip(context, "ksweep was built without LIBXSMM; install it, and build again");
}

void ksweep_run(ksweep_context *context, const ksweep_gemm *p) {}
#else
#include "workloads/blas.h"

#include <libxsmm.h>

#if LIBXSMM_VERSION_MAJOR >= 2
typedef struct {
    libxsmm_gemmfunction function;
    libxsmm_gemm_param operands;
} Generated;

static void generate(Generated *code, int m, int n, int k, int lda, int ldb, int ldc) {
    const libxsmm_datatype type =
        sizeof(ksweep_value) == sizeof(float) ? LIBXSMM_DATATYPE_F32 : LIBXSMM_DATATYPE_F64;
    const libxsmm_gemm_shape shape =
        libxsmm_create_gemm_shape(m, n, k, lda, ldb, ldc, type, type, type, type);
    code->function =
        libxsmm_dispatch_gemm(shape, LIBXSMM_GEMM_FLAG_BETA_0, LIBXSMM_GEMM_PREFETCH_NONE);
}

void ksweep_run(ksweep_context *context, const ksweep_gemm *p) {
    Generated *code = context->state;
    code->operands.a.primary = (void *)p->b;
    code->operands.b.primary = (void *)p->a;
    code->operands.c.primary = p->c;
    code->function(&code->operands);
}
#else
#ifdef KSWEEP_F32
#define OF_PRECISION(name) libxsmm_s##name
#else
#define OF_PRECISION(name) libxsmm_d##name
#endif

typedef struct {
    OF_PRECISION(mmfunction) function;
} Generated;

static void generate(Generated *code, int m, int n, int k, int lda, int ldb, int ldc) {
    const ksweep_value alpha = 1, beta = 0;
    const int flags = LIBXSMM_GEMM_FLAG_NONE, prefetch = LIBXSMM_GEMM_PREFETCH_NONE;
    code->function =
        OF_PRECISION(mmdispatch)(m, n, k, &lda, &ldb, &ldc, &alpha, &beta, &flags, &prefetch);
}

void ksweep_run(ksweep_context *context, const ksweep_gemm *p) {
    const Generated *code = context->state;
    code->function(p->b, p->a, p->c);
}
#endif

/* The generated code uses one thread, does no blocking for caches, and has offsets of 32 bits. */
static bool is_small(const ksweep_gemm *p) {
    const double most_terms = 256.0 * 256 * 256;
    const int64_t elements = p->m * (p->lda + p->ldc) + p->k * p->ldb;
    return (double)p->m * (double)p->n * (double)p->k <= most_terms &&
           elements * (int64_t)sizeof(ksweep_value) <= INT32_MAX;
}

void ksweep_prepare(ksweep_context *context, const ksweep_gemm *p) {
    if (!is_small(p))
        ksweep_skip(context, "LIBXSMM is for small products, up to the work of size 256");
    Generated *code = ksweep_state(context, sizeof *code);
    libxsmm_init();
    generate(code, (int)p->n, (int)p->m, (int)p->k, (int)p->ldb, (int)p->lda, (int)p->ldc);
    if (!code->function)
        ksweep_skip(context, "LIBXSMM generates no code for this product on this processor");
    blas_describe(context, "LIBXSMM " LIBXSMM_VERSION ", on one thread", libxsmm_get_target_arch());
}
#endif
