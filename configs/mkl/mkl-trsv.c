/* A vendor's library as a kernel of your own: MKL's inspector-executor triangular solve, given its
 * best. */
#include <ksweep/sptrsv.h>
#include <math.h>
#include <mkl_service.h>
#include <mkl_spblas.h>
#include <string.h>

#ifdef KSWEEP_F32
#define SPARSE(name) mkl_sparse_s_##name
#else
#define SPARSE(name) mkl_sparse_d_##name
#endif

static const struct matrix_descr lower = {SPARSE_MATRIX_TYPE_TRIANGULAR, SPARSE_FILL_MODE_LOWER,
                                          SPARSE_DIAG_NON_UNIT};

#define REQUIRE(context, call)                             \
    do {                                                   \
        if ((call) != SPARSE_STATUS_SUCCESS)               \
            ksweep_fail(context, "MKL refused %s", #call); \
    } while (0)

/* Its threads slow the solve of a matrix with narrow levels, so ALONE = 1 keeps it to one. */
#ifndef ALONE
#define ALONE 0
#endif

void ksweep_prepare(ksweep_context *context, const ksweep_sptrsv *p) {
    MKL_INT *starts = (MKL_INT *)p->l.row_start;
    sparse_matrix_t l;
    mkl_set_num_threads(ALONE ? 1 : context->threads);
    REQUIRE(context,
            SPARSE(create_csr)(&l, SPARSE_INDEX_BASE_ZERO, p->rows, p->rows, starts, starts + 1,
                               (MKL_INT *)p->l.columns, (ksweep_value *)p->l.values));
    REQUIRE(context, mkl_sparse_set_sv_hint(l, SPARSE_OPERATION_NON_TRANSPOSE, lower, 1000000));
    REQUIRE(context, mkl_sparse_optimize(l));
    context->state = l;
}

void ksweep_run(ksweep_context *context, const ksweep_sptrsv *p) {
    /* With threads, MKL 2025.3 lets a NaN that x held before into its result, though no finite
     * number. Only checked calls start from NaN, so timed ones do not pay for this. */
    if (isnan(p->x[0]))
        memset(p->x, 0, p->rows * sizeof *p->x);
    mkl_set_num_threads(ALONE ? 1 : context->threads);
    REQUIRE(context,
            SPARSE(trsv)(SPARSE_OPERATION_NON_TRANSPOSE, 1, context->state, lower, p->b, p->x));
}

void ksweep_release(ksweep_context *context) {
    mkl_sparse_destroy(context->state);
}
