/* A vendor's library as a kernel of your own: MKL's inspector-executor SpMV, given its best. */
#include <ksweep/spmv.h>
#include <mkl_service.h>
#include <mkl_spblas.h>

#ifdef KSWEEP_F32
#define SPARSE(name) mkl_sparse_s_##name
#else
#define SPARSE(name) mkl_sparse_d_##name
#endif

static const struct matrix_descr general = {.type = SPARSE_MATRIX_TYPE_GENERAL};

static void check(ksweep_context *context, sparse_status_t status) {
    if (status != SPARSE_STATUS_SUCCESS)
        ksweep_fail(context, "MKL gave status %d", status);
}

void ksweep_prepare(ksweep_context *context, const ksweep_spmv *p) {
    MKL_INT *row_start = (MKL_INT *)p->a.row_start;
    sparse_matrix_t a;
    mkl_set_num_threads(context->threads);
    check(context,
          SPARSE(create_csr)(&a, SPARSE_INDEX_BASE_ZERO, p->rows, p->cols, row_start, row_start + 1,
                             (MKL_INT *)p->a.columns, (ksweep_value *)p->a.values));
    /* With many calls ahead, MKL converts to whichever format it finds fastest. */
    check(context, mkl_sparse_set_mv_hint(a, SPARSE_OPERATION_NON_TRANSPOSE, general, 1000000));
    check(context, mkl_sparse_optimize(a));
    context->state = a;
}

void ksweep_run(ksweep_context *context, const ksweep_spmv *p) {
    check(context,
          SPARSE(mv)(SPARSE_OPERATION_NON_TRANSPOSE, 1, context->state, general, p->x, 0, p->y));
}

void ksweep_release(ksweep_context *context) {
    mkl_sparse_destroy(context->state);
}
