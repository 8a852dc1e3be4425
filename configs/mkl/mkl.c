/* A vendor's library as a kernel of your own: MKL's inspector-executor SpMV and SpMM, given their
 * best. It serves both workloads. */
#include <ksweep/spmm.h>
#include <mkl_service.h>
#include <mkl_spblas.h>

#ifdef KSWEEP_F32
#define SPARSE(name) mkl_sparse_s_##name
#elif defined(KSWEEP_F64)
#define SPARSE(name) mkl_sparse_d_##name
#else
#error "this kernel takes f32 and f64"
#endif

#define PLAIN SPARSE_OPERATION_NON_TRANSPOSE
#define BY_ROWS SPARSE_LAYOUT_ROW_MAJOR

enum { CALLS = 1000000 };

static const struct matrix_descr general = {.type = SPARSE_MATRIX_TYPE_GENERAL};

static void check(ksweep_context *context, sparse_status_t status) {
    if (status != SPARSE_STATUS_SUCCESS)
        ksweep_fail(context, "MKL gave status %d", status);
}

void ksweep_prepare(ksweep_context *context, const ksweep_spmm *p) {
    MKL_INT *row_start = (MKL_INT *)p->a.row_start;
    sparse_matrix_t a;
    mkl_set_num_threads(context->threads);
    check(context,
          SPARSE(create_csr)(&a, SPARSE_INDEX_BASE_ZERO, p->rows, p->cols, row_start, row_start + 1,
                             (MKL_INT *)p->a.columns, (ksweep_value *)p->a.values));
    /* With many calls ahead, MKL converts to whichever format it finds fastest. */
    if (p->width == 1)
        check(context, mkl_sparse_set_mv_hint(a, PLAIN, general, CALLS));
    else
        check(context, mkl_sparse_set_mm_hint(a, PLAIN, general, BY_ROWS, p->width, CALLS));
    check(context, mkl_sparse_optimize(a));
    context->state = a;
}

void ksweep_run(ksweep_context *context, const ksweep_spmm *p) {
    sparse_matrix_t a = context->state;
    if (p->width == 1)
        check(context, SPARSE(mv)(PLAIN, 1, a, general, p->x, 0, p->y));
    else
        check(context, SPARSE(mm)(PLAIN, 1, a, general, BY_ROWS, p->x, p->width, p->width, 0, p->y,
                                  p->width));
}

void ksweep_release(ksweep_context *context) {
    mkl_sparse_destroy(context->state);
}
