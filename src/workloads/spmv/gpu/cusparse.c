/* cuSPARSE's generic SpMV in each of its formats. The handle, the descriptors, the workspace and
 * the preprocessing all belong to the prepare step, so the timed call is cusparseSpMV or
 * cusparseSpMVOp alone. */
#include "workloads/spmv/gpu/cusparse.h"

#define HAS_BSR (CUSPARSE_VERSION >= 12603) /* CUDA 13.0 update 1 */
#define HAS_OP (CUSPARSE_VERSION >= 12800)  /* in its present form */

typedef struct {
    cusparseOperation_t operation;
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

/* cuSPARSE loads a complex scalar as one aligned vector. */
static const _Alignas(16) ksweep_value one = 1, zero = 0;

/* The arguments that the three calls of a product share. */
#define PRODUCT(state)                                                                       \
    handle, (state)->operation, &one, (state)->a, (state)->x, &zero, (state)->y, VALUE_TYPE, \
        (state)->algorithm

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
    Describe *describe;
    int op_algorithm; /* of cusparseSpMVOp, or 0 for cusparseSpMV */
} formats[] = {
    {"cusparse-csr", CUSPARSE_SPMV_CSR_ALG1, describe_csr},
    {"cusparse-csr2", CUSPARSE_SPMV_CSR_ALG2, describe_csr},
    {"cusparse-coo", CUSPARSE_SPMV_COO_ALG1, describe_coo},
    {"cusparse-sell", CUSPARSE_SPMV_SELL_ALG1, describe_sell},
#if HAS_BSR
    {"cusparse-bsr", CUSPARSE_SPMV_BSR_ALG1, describe_bsr},
#else
    {"cusparse-bsr", .describe = lacks_bsr},
#endif
    {"cusparse-stored", CUSPARSE_SPMV_CSR_ALG1, describe_stored},
    {"cusparse-op", .describe = describe_csr, .op_algorithm = 1},
    {"cusparse-op2", .describe = describe_csr, .op_algorithm = 2},
};

void ksweep_prepare(ksweep_context *context, const ksweep_spmv *problem) {
    open_cusparse(context);
    size_t format = 0;
    while (strcmp(formats[format].kernel, context->kernel) != 0)
        format++;
    State *state = ksweep_state(context, sizeof *state);
    state->algorithm = formats[format].algorithm;
    state->operation = operation_for(formats[format].describe);
    state->a = formats[format].describe(context, problem);
    require(context, cusparseCreateConstDnVec(&state->x, problem->cols, problem->x, VALUE_TYPE));
    require(context, cusparseCreateDnVec(&state->y, problem->rows, problem->y, VALUE_TYPE));
    if (formats[format].op_algorithm)
        plan_op(context, state, formats[format].op_algorithm);
    else
        preprocess(context, state);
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
