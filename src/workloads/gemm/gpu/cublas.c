#include <ksweep/gemm.h>

#include "workloads/cublas.h"

#if defined(KSWEEP_F64)
#define TYPES CUDA_R_64F, CUBLAS_COMPUTE_64F
#elif defined(KSWEEP_F32)
#define TYPES CUDA_R_32F, CUBLAS_COMPUTE_32F
#elif defined(KSWEEP_TF32)
#define TYPES CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32
#elif defined(KSWEEP_F16)
#define TYPES CUDA_R_16F, CUBLAS_COMPUTE_32F
#else
#define TYPES CUDA_R_16BF, CUBLAS_COMPUTE_32F
#endif

void ksweep_prepare(ksweep_context *context, const ksweep_gemm *p) {
    context->state = cublas_open(context);
}

/* cuBLAS goes by columns, so it is asked for the transpose, B' A'. */
static void multiply(ksweep_context *context, const ksweep_gemm *p, cudaDataType type,
                     cublasComputeType_t compute) {
    static const float floats[] = {0, 1};
    static const double doubles[] = {0, 1};
    const int wide = type == CUDA_R_64F;
    cublasStatus_t status =
        cublasGemmEx(context->state, CUBLAS_OP_N, CUBLAS_OP_N, (int)p->n, (int)p->m, (int)p->k,
                     wide ? (const void *)&doubles[1] : &floats[1], p->b, type, (int)p->ldb, p->a,
                     type, (int)p->lda, wide ? (const void *)doubles : floats, p->c, type,
                     (int)p->ldc, compute, CUBLAS_GEMM_DEFAULT);
    if (status == CUBLAS_STATUS_ARCH_MISMATCH || status == CUBLAS_STATUS_NOT_SUPPORTED)
        ksweep_skip(context, "cuBLAS does not have this precision on this GPU");
    cublas_check(context, status);
}

void ksweep_run(ksweep_context *context, const ksweep_gemm *p) {
    multiply(context, p, TYPES);
}
