/* cuSPARSE's generic SpMV in each of its formats. The handle, the descriptors, the workspace and
 * the preprocessing all belong to the prepare step, so the timed call is cusparseSpMV alone. */
#include "workloads/spmv/formats.h"

#include <cusparse.h>
#include <string.h>

#ifdef KSWEEP_F32
#define VALUE_TYPE CUDA_R_32F
#else
#define VALUE_TYPE CUDA_R_64F
#endif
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
static const ksweep_value one = 1, zero = 0;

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
        ksweep_upload(context, format_coo_rows(context, p), p->nnz * sizeof *rows);
    require(context, cusparseCreateConstCoo(&state->a, p->rows, p->cols, p->nnz, rows, p->a.columns,
                                            p->a.values, INDEX_TYPE, BASE, VALUE_TYPE));
    context->memory_bytes = p->nnz * (2 * sizeof(int32_t) + sizeof(ksweep_value));
}

static void describe_sell(ksweep_context *context, const ksweep_spmv *p, State *state) {
    long height = ksweep_tuning(context, "SLICE", 32);
    if (height < 1 || height > 1024)
        ksweep_fail(context, "SLICE is %ld, and must be from 1 to 1024", height);
    Sell sell = format_sell(context, p, (int32_t)height);
    size_t starts = (sell.slices + 1) * sizeof(int32_t), columns = sell.slots * sizeof(int32_t),
           values = sell.slots * sizeof(ksweep_value);
    require(context, cusparseCreateConstSlicedEll(&state->a, p->rows, p->cols, p->nnz, sell.slots,
                                                  sell.height,
                                                  ksweep_upload(context, sell.slice_start, starts),
                                                  ksweep_upload(context, sell.columns, columns),
                                                  ksweep_upload(context, sell.values, values),
                                                  INDEX_TYPE, INDEX_TYPE, BASE, VALUE_TYPE));
    context->memory_bytes = starts + columns + values;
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
