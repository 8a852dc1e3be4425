/* What cuSPARSE's kernels share: the handle, and a descriptor of the matrix in each format. */
#pragma once

#include "workloads/spmv/formats/bsr.h"
#include "workloads/spmv/formats/hybrid.h"

#define CUSPARSE_ENABLE_EXPERIMENTAL_API
#include <cusparse.h>

#if defined(KSWEEP_F16)
#define VALUE_TYPE CUDA_R_16F
#elif defined(KSWEEP_BF16)
#define VALUE_TYPE CUDA_R_16BF
#elif defined(KSWEEP_COMPLEX)
#define VALUE_TYPE (sizeof(ksweep_real) == sizeof(float) ? CUDA_C_32F : CUDA_C_64F)
#else
#define VALUE_TYPE (sizeof(ksweep_real) == sizeof(float) ? CUDA_R_32F : CUDA_R_64F)
#endif
#define INDEX_TYPE CUSPARSE_INDEX_32I
#define BASE CUSPARSE_INDEX_BASE_ZERO

typedef cusparseConstSpMatDescr_t Describe(ksweep_context *context, const ksweep_spmv *problem);

static cusparseHandle_t handle;

static inline void require(ksweep_context *context, cusparseStatus_t status) {
    if (status != CUSPARSE_STATUS_SUCCESS)
        ksweep_fail(context, "cuSPARSE: %s", cusparseGetErrorString(status));
}

static inline void open_cusparse(ksweep_context *context) {
    int version;
    if (!handle)
        require(context, cusparseCreate(&handle));
    require(context, cusparseSetStream(handle, context->stream));
    require(context, cusparseGetVersion(handle, &version));
    ksweep_note(context, "cuSPARSE %d.%d.%d", version / 1000, version / 100 % 10, version % 100);
}

static inline cusparseConstSpMatDescr_t describe_csr(ksweep_context *context,
                                                     const ksweep_spmv *p) {
    cusparseConstSpMatDescr_t a;
    require(context,
            cusparseCreateConstCsr(&a, p->rows, p->cols, p->nnz, p->a.row_start, p->a.columns,
                                   p->a.values, INDEX_TYPE, INDEX_TYPE, BASE, VALUE_TYPE));
    context->memory_bytes = format_csr_bytes(p);
    return a;
}

/* For the operation below. */
static inline cusparseConstSpMatDescr_t describe_stored(ksweep_context *context,
                                                        const ksweep_spmv *p) {
    return describe_csr(context, &(ksweep_spmv){p->cols, p->rows, p->nnz, p->stored});
}

static inline cusparseOperation_t operation_for(Describe *describe) {
    return describe == describe_stored ? CUSPARSE_OPERATION_TRANSPOSE
                                       : CUSPARSE_OPERATION_NON_TRANSPOSE;
}

static inline cusparseConstSpMatDescr_t describe_coo(ksweep_context *context,
                                                     const ksweep_spmv *p) {
    cusparseConstSpMatDescr_t a;
    const int32_t *rows =
        ksweep_upload(context, format_coo(context, p, 0, false).rows, p->nnz * sizeof *rows);
    require(context, cusparseCreateConstCoo(&a, p->rows, p->cols, p->nnz, rows, p->a.columns,
                                            p->a.values, INDEX_TYPE, BASE, VALUE_TYPE));
    context->memory_bytes = p->nnz * (2 * sizeof(int32_t) + sizeof(ksweep_value));
    return a;
}

static inline cusparseConstSpMatDescr_t describe_sell(ksweep_context *context,
                                                      const ksweep_spmv *p) {
    cusparseConstSpMatDescr_t a;
    long height = ksweep_tuning(context, "SLICE", 32);
    if (height < 1 || height > 1024)
        ksweep_fail(context, "SLICE is %ld, and must be from 1 to 1024", height);
    Sell sell = sell_upload(context, format_sell(context, p, (int32_t)height, INT32_MAX));
    require(context, cusparseCreateConstSlicedEll(
                         &a, p->rows, p->cols, p->nnz, sell.slots, sell.height, sell.slice_start,
                         sell.columns, sell.values, INDEX_TYPE, INDEX_TYPE, BASE, VALUE_TYPE));
    return a;
}

static inline cusparseConstSpMatDescr_t describe_bsr(ksweep_context *context,
                                                     const ksweep_spmv *p) {
    cusparseConstSpMatDescr_t a;
    Bsr bsr = format_bsr(context, p);
    size_t block_rows = p->rows / bsr.side,
           block_bytes = sizeof(ksweep_value) * bsr.side * bsr.side;
    require(context, cusparseCreateConstBsr(
                         &a, p->rows / bsr.side, p->cols / bsr.side, bsr.blocks, bsr.side, bsr.side,
                         format_upload(context, bsr.row_start, (block_rows + 1) * sizeof(int32_t)),
                         format_upload(context, bsr.columns, bsr.blocks * sizeof(int32_t)),
                         format_upload(context, bsr.values, bsr.blocks * block_bytes), INDEX_TYPE,
                         INDEX_TYPE, BASE, VALUE_TYPE, CUSPARSE_ORDER_ROW));
    return a;
}

static inline cusparseConstSpMatDescr_t lacks_bsr(ksweep_context *context, const ksweep_spmv *p) {
    ksweep_skip(context, "this toolkit's cuSPARSE does not take BSR for this product");
}
