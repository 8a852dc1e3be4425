/* cuSPARSE's bsrsv2, with and without its levels. It is deprecated, but it is the only solve that
 * takes blocks, which shorten the chains of a matrix that has them. */
#define DISABLE_CUSPARSE_DEPRECATED
#include "workloads/sptrsv/borrowing.h"

#include "workloads/spmv/gpu/cusparse.h"

#if defined(KSWEEP_F32)
#define BSRSV2(step) cusparseSbsrsv2_##step
#elif defined(KSWEEP_F64)
#define BSRSV2(step) cusparseDbsrsv2_##step
#elif defined(KSWEEP_C32)
#define BSRSV2(step) cusparseCbsrsv2_##step
#else
#define BSRSV2(step) cusparseZbsrsv2_##step
#endif

typedef struct {
    Bsr blocks; /* on the device */
    int32_t block_rows;
    cusparseMatDescr_t lower;
    bsrsv2Info_t analysis;
    cusparseSolvePolicy_t policy;
    void *workspace;
} State;

static const _Alignas(16) ksweep_value one = 1;

/* The arguments that the three calls share, before and after the solve's scalar. */
#define SHAPE(state)                                                                       \
    handle, CUSPARSE_DIRECTION_ROW, CUSPARSE_OPERATION_NON_TRANSPOSE, (state)->block_rows, \
        (state)->blocks.blocks
#define BLOCKS(state)                                                          \
    (state)->lower, (void *)(state)->blocks.values, (state)->blocks.row_start, \
        (state)->blocks.columns, (state)->blocks.side, (state)->analysis

static Bsr upload_blocks(ksweep_context *context, const ksweep_sptrsv *problem) {
    const ksweep_spmv matrix = as_product(problem);
    if (ksweep_tuning(context, "SIDE", 0) == 1)
        return (Bsr){1, problem->nnz, (int32_t *)problem->l.row_start,
                     (int32_t *)problem->l.columns, (ksweep_value *)problem->l.values};
    Bsr bsr = format_bsr(context, &matrix);
    FORMAT_UPLOAD(context, bsr.row_start, problem->rows / bsr.side + 1);
    FORMAT_UPLOAD(context, bsr.columns, bsr.blocks);
    FORMAT_UPLOAD(context, bsr.values, (size_t)bsr.blocks * bsr.side * bsr.side);
    return bsr;
}

void ksweep_prepare(ksweep_context *context, const ksweep_sptrsv *problem) {
    const bool has_levels = strcmp(context->kernel, "cusparse-bsr") == 0;
    open_cusparse(context);
    State *state = ksweep_state(context, sizeof *state);
    state->blocks = upload_blocks(context, problem);
    state->block_rows = problem->rows / state->blocks.side;
    state->policy = has_levels ? CUSPARSE_SOLVE_POLICY_USE_LEVEL : CUSPARSE_SOLVE_POLICY_NO_LEVEL;
    require(context, cusparseCreateMatDescr(&state->lower));
    require(context, cusparseSetMatFillMode(state->lower, CUSPARSE_FILL_MODE_LOWER));
    require(context, cusparseCreateBsrsv2Info(&state->analysis));
    int bytes = 0;
    require(context, BSRSV2(bufferSize)(SHAPE(state), BLOCKS(state), &bytes));
    state->workspace = ksweep_alloc(context, bytes);
    context->memory_bytes += bytes;
    require(context,
            BSRSV2(analysis)(SHAPE(state), BLOCKS(state), state->policy, state->workspace));
}

void ksweep_run(ksweep_context *context, const ksweep_sptrsv *problem) {
    const State *state = context->state;
    require(context,
            BSRSV2(solve)(SHAPE(state), (const void *)&one, BLOCKS(state), (const void *)problem->b,
                          (void *)problem->x, state->policy, state->workspace));
}

void ksweep_release(ksweep_context *context) {
    const State *state = context->state;
    cusparseDestroyBsrsv2Info(state->analysis);
    cusparseDestroyMatDescr(state->lower);
}
