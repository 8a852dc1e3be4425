/* What the cuBLAS and cuBLASLt kernels share: the types of the operands and of the sums.
 *
 * Both libraries go by columns, so they are asked for the transpose, C' = B' A'. */
#pragma once

#include <ksweep/gemm.h>

#include "workloads/cublas.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#if defined(KSWEEP_F64)
#define ELEMENT_TYPE CUDA_R_64F
#elif defined(KSWEEP_F16)
#define ELEMENT_TYPE CUDA_R_16F
#elif defined(KSWEEP_BF16)
#define ELEMENT_TYPE CUDA_R_16BF
#else
#define ELEMENT_TYPE CUDA_R_32F
#endif

typedef struct {
    cublasComputeType_t compute;
    cudaDataType scalar; /* the type of `one` and `zero` */
    const void *one, *zero;
    bool narrow;      /* whether partial sums may be rounded to 16 bits */
    const char *name; /* for the note */
} Sums;

/* 16-bit operands are summed in f32, unless the tuning has SUM_BITS = 16. */
static inline Sums sums_for(ksweep_context *context) {
    const long bits = ksweep_tuning(context, "SUM_BITS", 32);
    if (bits != 16 && bits != 32)
        ksweep_fail(context, "SUM_BITS is %ld, and must be 16 or 32", bits);
#ifdef KSWEEP_F64
    static const double doubles[] = {1, 0};
    return (Sums){CUBLAS_COMPUTE_64F, CUDA_R_64F, doubles, doubles + 1, false, "f64"};
#else
    static const float floats[] = {1, 0};
    Sums sums = {CUBLAS_COMPUTE_32F, CUDA_R_32F, floats, floats + 1, false, "f32"};
#if defined(KSWEEP_TF32)
    sums.compute = CUBLAS_COMPUTE_32F_FAST_TF32;
#elif defined(KSWEEP_F16)
    static const uint16_t halves[] = {0x3c00, 0};
    if (bits == 16)
        sums = (Sums){CUBLAS_COMPUTE_16F, CUDA_R_16F, halves, halves + 1, true, "f16"};
#elif defined(KSWEEP_BF16)
    sums.narrow = bits == 16;
    if (sums.narrow)
        sums.name = "f32, and their parts in bf16";
#endif
    return sums;
#endif
}

/* These variables let the libraries replace the arithmetic that they are asked for. */
static inline void refuse_emulation(ksweep_context *context) {
    static const char *const variables[] = {
#if defined(KSWEEP_F32)
        "NVIDIA_TF32_OVERRIDE",
        "CUBLAS_EMULATE_SINGLE_PRECISION",
#elif defined(KSWEEP_F64)
        "CUBLAS_EMULATE_DOUBLE_PRECISION",
#endif
        NULL
    };
    for (const char *const *variable = variables; *variable; variable++) {
        const char *value = getenv(*variable);
        if (value && *value && strcmp(value, "0") != 0)
            ksweep_skip(context, "%s lets cuBLAS use other arithmetic; unset it", *variable);
    }
}
