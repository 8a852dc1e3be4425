/* A cuBLAS handle for a kernel, on its stream and with a workspace. */
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <ksweep/kernel.h>
#include <stdio.h>

typedef struct {
    char text[40];
} CublasRelease;

/* "13.0.2" for 130002. */
static inline CublasRelease cublas_release(int version) {
    CublasRelease release;
    snprintf(release.text, sizeof release.text, "%d.%d.%d", version / 10000, version / 100 % 100,
             version % 100);
    return release;
}

static inline void cublas_check(ksweep_context *context, cublasStatus_t status) {
    if (status == CUBLAS_STATUS_ALLOC_FAILED)
        ksweep_skip(context, "cuBLAS is out of memory");
    if (status != CUBLAS_STATUS_SUCCESS)
        ksweep_fail(context, "cuBLAS: %s", cublasGetStatusString(status));
}

/* One handle serves every prepare step, since making one takes many milliseconds. The workspace is
 * the size that cuBLAS asks for on its largest GPUs. */
static inline cublasHandle_t cublas_open(ksweep_context *context) {
    enum { WORKSPACE = 32 << 20 };
    static cublasHandle_t handle;
    static void *workspace;
    int version = 0;
    if (!handle)
        cublas_check(context, cublasCreate(&handle));
    if (!workspace && cudaMalloc(&workspace, WORKSPACE) != cudaSuccess)
        cublas_check(context, CUBLAS_STATUS_ALLOC_FAILED);
    cublas_check(context, cublasSetStream(handle, context->stream));
    cublas_check(context, cublasSetWorkspace(handle, workspace, WORKSPACE));
    cublasGetVersion(handle, &version);
    ksweep_note(context, "cuBLAS %s", cublas_release(version).text);
    return handle;
}
