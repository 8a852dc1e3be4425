/* cuSPARSE's generic SpMV in each of its formats. The handle, the descriptors, the workspace and
 * the preprocessing all belong to the prepare step, so the timed call is cusparseSpMV alone. */
#include "workloads/spmv/formats/bsr.h"
#include "workloads/spmv/formats/hybrid.h"

#include <cusparse.h>
#include <string.h>

#ifdef KSWEEP_COMPLEX
#define VALUE_TYPE (sizeof(ksweep_real) == sizeof(float) ? CUDA_C_32F : CUDA_C_64F)
#else
#define VALUE_TYPE (sizeof(ksweep_real) == sizeof(float) ? CUDA_R_32F : CUDA_R_64F)
#endif
#define HAS_BSR (CUSPARSE_VERSION >= 12603) /* CUDA 13.0 update 1 */
#define INDEX_TYPE CUSPARSE_INDEX_32I
#define BASE CUSPARSE_INDEX_BASE_ZERO

typedef struct {
    cusparseSpMVAlg_t algorithm;
    cusparseConstSpMatDescr_t a;
    cusparseConstDnVecDescr_t x;
    cusparseDnVecDescr_t y;
    void *workspace;
} State;

static cusparseHandle_t handle;
/* cuSPARSE loads a complex scalar as one aligned vector. */
static const _Alignas(16) ksweep_value one = 1, zero = 0;

/* The arguments that the three calls of a product share. */
#define PRODUCT(state)                                                                         \
    handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, (state)->a, (state)->x, &zero, (state)->y, \
        VALUE_TYPE, (state)->algorithm

static void require(ksweep_context *context, cusparseStatus_t status) {
    if (status != CUSPARSE_STATUS_SUCCESS)
        ksweep_fail(context, "cuSPARSE: %s", cusparseGetErrorString(status));
}

static void describe_csr(ksweep_context *context, const ksweep_spmv *p, State *state) {
    require(context, cusparseCreateConstCsr(&state->a, p->rows, p->cols, p->nnz, p->a.row_start,
                                            p->a.columns, p->a.values, INDEX_TYPE, INDEX_TYPE, BASE,
                                            VALUE_TYPE));
    context->memory_bytes = format_csr_bytes(p);
}

static void describe_coo(ksweep_context *context, const ksweep_spmv *p, State *state) {
    const int32_t *rows =
        ksweep_upload(context, format_coo(context, p, 0, false).rows, p->nnz * sizeof *rows);
    require(context, cusparseCreateConstCoo(&state->a, p->rows, p->cols, p->nnz, rows, p->a.columns,
                                            p->a.values, INDEX_TYPE, BASE, VALUE_TYPE));
    context->memory_bytes = p->nnz * (2 * sizeof(int32_t) + sizeof(ksweep_value));
}

static void describe_sell(ksweep_context *context, const ksweep_spmv *p, State *state) {
    long height = ksweep_tuning(context, "SLICE", 32);
    if (height < 1 || height > 1024)
        ksweep_fail(context, "SLICE is %ld, and must be from 1 to 1024", height);
    Sell sell = sell_upload(context, format_sell(context, p, (int32_t)height, INT32_MAX));
    require(context,
            cusparseCreateConstSlicedEll(&state->a, p->rows, p->cols, p->nnz, sell.slots,
                                         sell.height, sell.slice_start, sell.columns, sell.values,
                                         INDEX_TYPE, INDEX_TYPE, BASE, VALUE_TYPE));
}

static void describe_bsr(ksweep_context *context, const ksweep_spmv *p, State *state) {
#if HAS_BSR
    Bsr bsr = format_bsr(context, p);
    size_t block_rows = p->rows / bsr.side,
           block_bytes = sizeof(ksweep_value) * bsr.side * bsr.side;
    state->algorithm = CUSPARSE_SPMV_BSR_ALG1;
    require(context,
            cusparseCreateConstBsr(
                &state->a, p->rows / bsr.side, p->cols / bsr.side, bsr.blocks, bsr.side, bsr.side,
                format_upload(context, bsr.row_start, (block_rows + 1) * sizeof(int32_t)),
                format_upload(context, bsr.columns, bsr.blocks * sizeof(int32_t)),
                format_upload(context, bsr.values, bsr.blocks * block_bytes), INDEX_TYPE,
                INDEX_TYPE, BASE, VALUE_TYPE, CUSPARSE_ORDER_ROW));
#else
    ksweep_skip(context, "this toolkit's cusparseSpMV does not take BSR");
#endif
}

static const struct {
    const char *kernel;
    cusparseSpMVAlg_t algorithm;
    void (*describe)(ksweep_context *context, const ksweep_spmv *problem, State *state);
} formats[] = {
    {"cusparse-csr", CUSPARSE_SPMV_CSR_ALG1, describe_csr},
    {"cusparse-csr2", CUSPARSE_SPMV_CSR_ALG2, describe_csr},
    {"cusparse-coo", CUSPARSE_SPMV_COO_ALG1, describe_coo},
    {"cusparse-sell", CUSPARSE_SPMV_SELL_ALG1, describe_sell},
    {"cusparse-bsr", CUSPARSE_SPMV_ALG_DEFAULT, describe_bsr},
};

void ksweep_prepare(ksweep_context *context, const ksweep_spmv *problem) {
    if (!handle)
        require(context, cusparseCreate(&handle));
    require(context, cusparseSetStream(handle, context->stream));
    size_t format = 0, bytes = 0;
    while (strcmp(formats[format].kernel, context->kernel) != 0)
        format++;
    State *state = ksweep_state(context, sizeof *state);
    state->algorithm = formats[format].algorithm;
    formats[format].describe(context, problem, state);
    require(context, cusparseCreateConstDnVec(&state->x, problem->cols, problem->x, VALUE_TYPE));
    require(context, cusparseCreateDnVec(&state->y, problem->rows, problem->y, VALUE_TYPE));
    require(context, cusparseSpMV_bufferSize(PRODUCT(state), &bytes));
    state->workspace = ksweep_alloc(context, bytes);
    context->memory_bytes += bytes;
#if CUSPARSE_VERSION >= 12300 /* CUDA 12.4 */
    require(context, cusparseSpMV_preprocess(PRODUCT(state), state->workspace));
#endif
    int version;
    require(context, cusparseGetVersion(handle, &version));
    ksweep_note(context, "cuSPARSE %d.%d.%d", version / 1000, version / 100 % 10, version % 100);
}

void ksweep_run(ksweep_context *context, const ksweep_spmv *problem) {
    const State *state = context->state;
    require(context, cusparseSpMV(PRODUCT(state), state->workspace));
}

void ksweep_release(ksweep_context *context) {
    const State *state = context->state;
    cusparseDestroySpMat(state->a);
    cusparseDestroyDnVec(state->x);
    cusparseDestroyDnVec(state->y);
}
