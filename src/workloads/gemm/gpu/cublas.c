/* cublasGemmEx, with the algorithm that cuBLAS picks by itself. */
#include "workloads/gemm/gpu/vendor.h"

typedef struct {
    cublasHandle_t handle;
    Sums sums;
} Call;

void ksweep_prepare(ksweep_context *context, const ksweep_gemm *p) {
    refuse_emulation(context);
    Call *call = ksweep_state(context, sizeof *call);
    call->handle = cublas_open(context);
    call->sums = sums_for(context);
    int version = 0;
    cublasGetVersion(call->handle, &version);
    ksweep_note(context, "cuBLAS %s; sums in %s", cublas_release(version).text, call->sums.name);
}

void ksweep_run(ksweep_context *context, const ksweep_gemm *p) {
    const Call *call = context->state;
    const Sums *sums = &call->sums;
    /* Set for each call, since tunings share the handle. */
    cublasSetMathMode(call->handle, sums->narrow
                                        ? CUBLAS_DEFAULT_MATH
                                        : CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
    cublasStatus_t status = cublasGemmEx(
        call->handle, CUBLAS_OP_N, CUBLAS_OP_N, (int)p->n, (int)p->m, (int)p->k, sums->one, p->b,
        ELEMENT_TYPE, (int)p->ldb, p->a, ELEMENT_TYPE, (int)p->lda, sums->zero, p->c, ELEMENT_TYPE,
        (int)p->ldc, sums->compute, CUBLAS_GEMM_DEFAULT);
    if (status == CUBLAS_STATUS_ARCH_MISMATCH || status == CUBLAS_STATUS_NOT_SUPPORTED)
        ksweep_skip(context, "cuBLAS does not have this precision on this GPU");
    cublas_check(context, status);
}
