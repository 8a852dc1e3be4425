/* cuSPARSE's generic SpMV in each of its formats. The handle, the descriptors, the workspace and
 * the preprocessing all belong to the prepare step, so the timed call is cusparseSpMV or
 * cusparseSpMVOp alone. */
#include "workloads/spmv/formats/bsr.h"
#include "workloads/spmv/formats/hybrid.h"

#define CUSPARSE_ENABLE_EXPERIMENTAL_API
#include <cusparse.h>
#include <string.h>

#ifdef KSWEEP_COMPLEX
#define VALUE_TYPE (sizeof(ksweep_real) == sizeof(float) ? CUDA_C_32F : CUDA_C_64F)
#else
#define VALUE_TYPE (sizeof(ksweep_real) == sizeof(float) ? CUDA_R_32F : CUDA_R_64F)
#endif
#define HAS_BSR (CUSPARSE_VERSION >= 12603) /* CUDA 13.0 update 1 */
#define HAS_OP (CUSPARSE_VERSION >= 12800)  /* in its present form */
#define INDEX_TYPE CUSPARSE_INDEX_32I
#define BASE CUSPARSE_INDEX_BASE_ZERO

typedef struct {
    cusparseSpMVAlg_t algorithm;
    cusparseConstSpMatDescr_t a;
    cusparseConstDnVecDescr_t x;
    cusparseDnVecDescr_t y;
    void *workspace;
#if HAS_OP
    cusparseSpMVOpDescr_t op;
    cusparseSpMVOpPlan_t plan;
#endif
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

static void preprocess(ksweep_context *context, State *state) {
    size_t bytes = 0;
    require(context, cusparseSpMV_bufferSize(PRODUCT(state), &bytes));
    state->workspace = ksweep_alloc(context, bytes);
    context->memory_bytes += bytes;
#if CUSPARSE_VERSION >= 12300 /* CUDA 12.4 */
    require(context, cusparseSpMV_preprocess(PRODUCT(state), state->workspace));
#endif
}

/* It has fewer types than cusparseSpMV, and says so only when it is asked. */
static void plan_op(ksweep_context *context, State *state, int algorithm) {
#if HAS_OP
#define OPERANDS \
    CUSPARSE_OPERATION_NON_TRANSPOSE, state->a, state->x, state->y, state->y, VALUE_TYPE, chosen
    cusparseSpMVOpAlg_t chosen = algorithm == 1 ? CUSPARSE_SPMVOP_ALG1 : CUSPARSE_SPMVOP_ALG2;
    size_t bytes = 0;
    cusparseStatus_t status = cusparseSpMVOp_bufferSize(handle, OPERANDS, &bytes);
    if (status == CUSPARSE_STATUS_SUCCESS) {
        state->workspace = ksweep_alloc(context, bytes);
        context->memory_bytes += bytes;
        status = cusparseSpMVOp_createDescr(handle, &state->op, OPERANDS, state->workspace);
    }
    if (status == CUSPARSE_STATUS_SUCCESS)
        status = cusparseSpMVOp_createPlan(handle, state->op, &state->plan, NULL, 0);
    if (status == CUSPARSE_STATUS_NOT_SUPPORTED) {
        ksweep_release(context);
        ksweep_skip(context, "cusparseSpMVOp does not take this precision or matrix");
    }
    require(context, status);
#else
    ksweep_release(context);
    ksweep_skip(context, "cusparseSpMVOp needs cuSPARSE 12.8 or later");
#endif
}

static const struct {
    const char *kernel;
    cusparseSpMVAlg_t algorithm;
    void (*describe)(ksweep_context *context, const ksweep_spmv *problem, State *state);
    int op_algorithm; /* of cusparseSpMVOp, or 0 for cusparseSpMV */
} formats[] = {
    {"cusparse-csr", CUSPARSE_SPMV_CSR_ALG1, describe_csr},
    {"cusparse-csr2", CUSPARSE_SPMV_CSR_ALG2, describe_csr},
    {"cusparse-coo", CUSPARSE_SPMV_COO_ALG1, describe_coo},
    {"cusparse-sell", CUSPARSE_SPMV_SELL_ALG1, describe_sell},
    {"cusparse-bsr", CUSPARSE_SPMV_ALG_DEFAULT, describe_bsr},
    {"cusparse-op", .describe = describe_csr, .op_algorithm = 1},
    {"cusparse-op2", .describe = describe_csr, .op_algorithm = 2},
};

void ksweep_prepare(ksweep_context *context, const ksweep_spmv *problem) {
    if (!handle)
        require(context, cusparseCreate(&handle));
    require(context, cusparseSetStream(handle, context->stream));
    size_t format = 0;
    while (strcmp(formats[format].kernel, context->kernel) != 0)
        format++;
    State *state = ksweep_state(context, sizeof *state);
    state->algorithm = formats[format].algorithm;
    formats[format].describe(context, problem, state);
    require(context, cusparseCreateConstDnVec(&state->x, problem->cols, problem->x, VALUE_TYPE));
    require(context, cusparseCreateDnVec(&state->y, problem->rows, problem->y, VALUE_TYPE));
    if (formats[format].op_algorithm)
        plan_op(context, state, formats[format].op_algorithm);
    else
        preprocess(context, state);
    int version;
    require(context, cusparseGetVersion(handle, &version));
    ksweep_note(context, "cuSPARSE %d.%d.%d", version / 1000, version / 100 % 10, version % 100);
}

void ksweep_run(ksweep_context *context, const ksweep_spmv *problem) {
    const State *state = context->state;
#if HAS_OP
    if (state->plan) {
        require(context,
                cusparseSpMVOp(handle, state->plan, &one, &zero, state->x, state->y, state->y));
        return;
    }
#endif
    require(context, cusparseSpMV(PRODUCT(state), state->workspace));
}

void ksweep_release(ksweep_context *context) {
    const State *state = context->state;
#if HAS_OP
    if (state->plan)
        cusparseSpMVOp_destroyPlan(state->plan);
    if (state->op)
        cusparseSpMVOp_destroyDescr(state->op);
#endif
    cusparseDestroySpMat(state->a);
    cusparseDestroyDnVec(state->x);
    cusparseDestroyDnVec(state->y);
}
