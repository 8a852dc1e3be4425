/* cuSPARSE's generic SpMM with each of its algorithms. The handle, the descriptors, the workspace
 * and the preprocessing all belong to the prepare step, so the timed call is cusparseSpMM alone. */
#include "workloads/spmv/gpu/cusparse.h"
#include "workloads/spmm/gpu/blocked_ell.h"

#define HAS_BSR (CUSPARSE_VERSION >= 12507) /* CUDA 12.8 */
#define SUM_TYPE (sizeof(ksweep_sum) == sizeof(float) ? CUDA_R_32F : CUDA_R_64F)

typedef struct {
    cusparseOperation_t operation;
    cusparseSpMMAlg_t algorithm;
    cusparseConstSpMatDescr_t a;
    cusparseConstDnMatDescr_t x;
    cusparseDnMatDescr_t y;
    cusparseConstDnVecDescr_t x_vector; /* these two instead, for cusparseSpMV */
    cusparseDnVecDescr_t y_vector;
    void *workspace;
} State;

static const ksweep_sum one = 1, zero = 0;

/* The arguments that the three calls of a product share. */
#define MATRICES(state)                                                                         \
    handle, (state)->operation, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, (state)->a, (state)->x, \
        &zero, (state)->y, SUM_TYPE, (state)->algorithm
#define VECTORS(state)                                                                         \
    handle, (state)->operation, &one, (state)->a, (state)->x_vector, &zero, (state)->y_vector, \
        SUM_TYPE, CUSPARSE_SPMV_CSR_ALG1

static cusparseConstSpMatDescr_t describe_blocked_ell(ksweep_context *context,
                                                      const ksweep_spmm *p) {
    cusparseConstSpMatDescr_t a;
    BlockedEll ell = format_blocked_ell(context, p);
    const size_t blocks = (size_t)(p->rows / ell.side) * ell.across;
    FORMAT_UPLOAD(context, ell.columns, blocks);
    FORMAT_UPLOAD(context, ell.values, blocks * ell.side * ell.side);
    require(context, cusparseCreateConstBlockedEll(&a, p->rows, p->cols, ell.side,
                                                   (int64_t)ell.across * ell.side, ell.columns,
                                                   ell.values, INDEX_TYPE, BASE, VALUE_TYPE));
    return a;
}

static const struct {
    const char *kernel;
    cusparseSpMMAlg_t algorithm;
    Describe *describe;
    bool rounds_parts; /* it adds parts of a row in Y itself, whose type may be the narrower */
} formats[] = {
    {"cusparse-csr", CUSPARSE_SPMM_CSR_ALG1, describe_csr, true},
    {"cusparse-csr2", CUSPARSE_SPMM_CSR_ALG2, describe_csr, true},
    {"cusparse-csr3", CUSPARSE_SPMM_CSR_ALG3, describe_csr},
    {"cusparse-coo", CUSPARSE_SPMM_COO_ALG1, describe_coo, true},
    {"cusparse-coo2", CUSPARSE_SPMM_COO_ALG2, describe_coo},
    {"cusparse-coo3", CUSPARSE_SPMM_COO_ALG3, describe_coo, true},
    {"cusparse-coo4", CUSPARSE_SPMM_COO_ALG4, describe_coo, true},
#if HAS_BSR
    {"cusparse-bsr", CUSPARSE_SPMM_BSR_ALG1, describe_bsr},
#else
    {"cusparse-bsr", .describe = lacks_bsr},
#endif
    {"cusparse-bell", CUSPARSE_SPMM_BLOCKED_ELL_ALG1, describe_blocked_ell},
    {"cusparse-spmv", .describe = describe_csr},
    {"cusparse-stored", CUSPARSE_SPMM_CSR_ALG1, describe_stored, true},
    {"cusparse-stored2", CUSPARSE_SPMM_CSR_ALG2, describe_stored, true},
};

/* Which layouts, types and sizes an algorithm takes depends on the release. */
static void require_support(ksweep_context *context, cusparseStatus_t status) {
    if (status == CUSPARSE_STATUS_NOT_SUPPORTED) {
        ksweep_release(context);
        ksweep_skip(context, "this algorithm of cuSPARSE's does not take this case");
    }
    require(context, status);
}

static void add_workspace(ksweep_context *context, State *state, size_t bytes) {
    state->workspace = ksweep_alloc(context, bytes);
    context->memory_bytes += bytes;
}

static void prepare_matrices(ksweep_context *context, const ksweep_spmm *p, State *state) {
    size_t bytes = 0;
    require(context, cusparseCreateConstDnMat(&state->x, p->cols, p->width, p->width, p->x,
                                              VALUE_TYPE, CUSPARSE_ORDER_ROW));
    require(context, cusparseCreateDnMat(&state->y, p->rows, p->width, p->width, p->y, VALUE_TYPE,
                                         CUSPARSE_ORDER_ROW));
    require_support(context, cusparseSpMM_bufferSize(MATRICES(state), &bytes));
    add_workspace(context, state, bytes);
    require_support(context, cusparseSpMM_preprocess(MATRICES(state), state->workspace));
}

static void prepare_vectors(ksweep_context *context, const ksweep_spmm *p, State *state) {
    size_t bytes = 0;
    require(context, cusparseCreateConstDnVec(&state->x_vector, p->cols, p->x, VALUE_TYPE));
    require(context, cusparseCreateDnVec(&state->y_vector, p->rows, p->y, VALUE_TYPE));
    require_support(context, cusparseSpMV_bufferSize(VECTORS(state), &bytes));
    add_workspace(context, state, bytes);
#if CUSPARSE_VERSION >= 12300 /* CUDA 12.4 */
    require(context, cusparseSpMV_preprocess(VECTORS(state), state->workspace));
#endif
}

void ksweep_prepare(ksweep_context *context, const ksweep_spmm *problem) {
    open_cusparse(context);
    size_t format = 0;
    while (strcmp(formats[format].kernel, context->kernel) != 0)
        format++;
    if (formats[format].rounds_parts && sizeof(ksweep_value) < sizeof(ksweep_sum))
        ksweep_flag(context, "low-precision");
    State *state = ksweep_state(context, sizeof *state);
    state->algorithm = formats[format].algorithm;
    state->operation = operation_for(formats[format].describe);
    state->a = formats[format].describe(context, problem);
    if (strcmp(context->kernel, "cusparse-spmv") == 0)
        prepare_vectors(context, problem, state);
    else
        prepare_matrices(context, problem, state);
}

void ksweep_run(ksweep_context *context, const ksweep_spmm *problem) {
    const State *state = context->state;
    const cusparseStatus_t status = state->x ? cusparseSpMM(MATRICES(state), state->workspace)
                                             : cusparseSpMV(VECTORS(state), state->workspace);
    if (status == CUSPARSE_STATUS_NOT_SUPPORTED)
        ksweep_skip(context, "this algorithm of cuSPARSE's does not take this case");
    require(context, status);
}

void ksweep_release(ksweep_context *context) {
    const State *state = context->state;
    cusparseDestroySpMat(state->a);
    if (state->x) {
        cusparseDestroyDnMat(state->x);
        cusparseDestroyDnMat(state->y);
    } else {
        cusparseDestroyDnVec(state->x_vector);
        cusparseDestroyDnVec(state->y_vector);
    }
}
