#include "support.h"

typedef struct {
    int32_t rows, cols;
    Pattern pattern;
} Shape;

#define SHAPES                                                                  \
    {0, 5, NO_ENTRIES}, {5, 0, NO_ENTRIES}, {9, 4, NO_ENTRIES}, {1, 1, BANDED}, \
        {1500, 1490, BANDED}, {1501, 777, RAGGED}, {                            \
        11, 9001, RAGGED                                                        \
    }

typedef ksweep_status Run(ksweep_plan *plan, const void *alpha, const void *x, const void *beta,
                          void *y, ksweep_error *error);

/* Each run has operands of its own. */
static void expect_products(Run *run, ksweep_plan *plan, const Sparse *a, int64_t width,
                            int64_t ldx, int64_t ldy) {
    const ksweep_sparse *shape = &a->on_device;
    const ksweep_datatype type = shape->type;
    uint64_t seed = 1;
    for (int index = 0; index < SCALINGS; index++) {
        const Scaling scaling = scaling_at(type, index);
        Dense x = dense_new(a->device, type, shape->cols, width, ldx, scaling.offset);
        Dense y = dense_new(a->device, type, shape->rows, width, ldy, scaling.offset);
        dense_randomise(&x, &seed);
        if (scaling.beta != 0)
            dense_randomise(&y, &seed);
        dense_upload(&x);
        dense_upload(&y);
        assert_succeeds(
            run(plan, ALPHA(type, scaling), x.data, BETA(type, scaling), y.data, &error));
        for (int32_t row = 0; row < shape->rows; row++)
            for (int64_t col = 0; col < width; col++)
                scale_into(dense_at(&y, row, col), scaling, sparse_product(a, row, &x, col));
        dense_finish(&y, ksweep_plan_summary(plan));
        dense_finish(&x, "the input");
    }
}

ON_EACH_DEVICE(spmv_is_right) {
    EACH(ksweep_datatype, type, KSWEEP_TYPE_F32, KSWEEP_TYPE_F64, KSWEEP_TYPE_C32, KSWEEP_TYPE_C64)
        EACH(Shape, shape, SHAPES)
            EACH(int, threads, 1, 2) {
                const ksweep_options options = {device, *threads};
                Sparse a = sparse_new(device, *type, shape->rows, shape->cols, shape->pattern);
                ksweep_plan *plan;
                sparse_upload(&a);
                assert_succeeds(ksweep_spmv_plan(&plan, &a.on_device, &options, &error));
                sparse_withdraw(&a);
                expect_products(ksweep_spmv_run, plan, &a, 1, 1, 1);
                ksweep_plan_destroy(plan);
                sparse_free(&a);
            }
}

/* Its users need not keep a matrix's values finite, as a sweep does. */
ON_EACH_DEVICE(a_matrix_keeps_nan_to_its_row) {
    const ksweep_setting own_threads[] = {{"OWN_THREADS", 1}, {0}};
    for (int layout = 0; layout < (device ? 6 : 1); layout++) {
        const ksweep_setting one_layout[] = {{"LAYOUT", layout}, {0}};
        const ksweep_options options = {device, 2, .tuning = device ? one_layout : own_threads};
        Sparse a = sparse_new(device, KSWEEP_TYPE_F64, 1500, 1500, BANDED);
        a.values[a.row_start[700]] = NAN;
        Dense x = dense_new(device, KSWEEP_TYPE_F64, 1500, 1, 1, 0);
        Dense y = dense_new(device, KSWEEP_TYPE_F64, 1500, 1, 1, 0);
        dense_randomise(&x, &(uint64_t){1});
        dense_upload(&x);
        dense_upload(&y);
        sparse_upload(&a);
        ksweep_plan *plan;
        assert_succeeds(ksweep_spmv_plan(&plan, &a.on_device, &options, &error));
        assert_succeeds(ksweep_spmv_run(plan, NULL, x.data, NULL, y.data, &error));
        for (int32_t row = 0; row < 1500; row++)
            *dense_at(&y, row, 0) = sparse_product(&a, row, &x, 0);
        dense_finish(&y, ksweep_plan_summary(plan));
        dense_finish(&x, "the input");
        ksweep_plan_destroy(plan);
        sparse_free(&a);
    }
}

typedef struct {
    int64_t width, ldx, ldy;
} Widths;

ON_EACH_DEVICE(spmm_is_right) {
    int turn = 0;
    EACH(ksweep_datatype, type, KSWEEP_TYPE_F32, KSWEEP_TYPE_F64, KSWEEP_TYPE_F16, KSWEEP_TYPE_BF16)
        EACH(Widths, of, {0, 0, 3}, {1, 2, 1}, {3, 3, 5}, {8, 16, 24}, {6, 10, 6}, {33, 33, 34})
            EACH(Shape, shape, {9, 4, NO_ENTRIES}, {300, 290, BANDED}, {11, 3001, RAGGED}) {
                const ksweep_options options = {device, 1 + turn++ % 2};
                Sparse a = sparse_new(device, *type, shape->rows, shape->cols, shape->pattern);
                ksweep_plan *plan;
                sparse_upload(&a);
                assert_succeeds(ksweep_spmm_plan(&plan, &a.on_device, of->width, of->ldx, of->ldy,
                                                 &options, &error));
                sparse_withdraw(&a);
                expect_products(ksweep_spmm_run, plan, &a, of->width, of->ldx, of->ldy);
                ksweep_plan_destroy(plan);
                sparse_free(&a);
            }
}

static void expect_solution(ksweep_plan *plan, const Sparse *l, Scaling scaling, bool in_place) {
    const ksweep_datatype type = l->on_device.type;
    const int32_t rows = l->on_device.rows;
    Dense solution = dense_new(l->device, type, rows, 1, 1, 0);
    Dense b = dense_new(l->device, type, rows, 1, 1, scaling.offset);
    Dense x = dense_new(l->device, type, rows, 1, 1, scaling.offset);
    dense_randomise(&solution, &(uint64_t){1});
    for (int32_t row = 0; row < rows; row++)
        *dense_at(&b, row, 0) = sparse_product(l, row, &solution, 0);
    dense_upload(&b);
    dense_upload(&x);
    const Dense *out = in_place ? &b : &x;
    assert_succeeds(ksweep_sptrsv_run(plan, ALPHA(type, scaling), b.data, out->data, &error));
    for (int32_t row = 0; row < rows; row++)
        *dense_at(out, row, 0) = scaling.alpha * *dense_at(&solution, row, 0);
    dense_finish(&x, ksweep_plan_summary(plan));
    dense_finish(&b, ksweep_plan_summary(plan));
    free(solution.values);
}

ON_EACH_DEVICE(triangular_solves_are_right) {
    const ksweep_setting shared[] = {{"GRAIN", 16}, {0}};
    EACH(ksweep_datatype, type, KSWEEP_TYPE_F32, KSWEEP_TYPE_F64, KSWEEP_TYPE_C32, KSWEEP_TYPE_C64)
        EACH(int32_t, rows, 0, 1, 1501)
            EACH(int, threads, 1, 2) {
                const ksweep_options options = {device, *threads, .tuning = device ? NULL : shared};
                Sparse l = sparse_new(device, *type, *rows, *rows, TRIANGLE);
                ksweep_plan *plan;
                sparse_upload(&l);
                assert_succeeds(ksweep_sptrsv_plan(&plan, &l.on_device, &options, &error));
                sparse_withdraw(&l);
                for (int index = 0; index < SCALINGS; index++)
                    expect_solution(plan, &l, scaling_at(*type, index), index % 2);
                ksweep_plan_destroy(plan);
                sparse_free(&l);
            }
}

/* One number of a sound triangle of 4 rows is changed. */
typedef struct {
    enum { ROW_START, COLUMN, VALUE } array;
    int index, value;
    const char *message;
} Damage;

ON_EACH_DEVICE(a_faulty_matrix_is_named) {
    const ksweep_options options = {device};
    EACH(Damage, damage, {ROW_START, 0, 1, "indexes start at 0"},
         {ROW_START, 4, 6, "row_start[4] is 6, but nnz is 7"},
         {ROW_START, 2, 1 << 30, "but nnz is 7"}, {ROW_START, 2, -5, "row_start[2] is -5, less"},
         {COLUMN, 4, -1, "row 3 has column -1"}, {COLUMN, 6, 4, "columns go from 0 to 3"},
         {COLUMN, 5, 0, "row 3 has column 0 after column 0"},
         {COLUMN, 4, 3, "row 3 has column 2 after column 3"},
         {COLUMN, 2, 3, "row 1 has column 3, above the diagonal"},
         {COLUMN, 3, 1, "row 2 has no entry on the diagonal"},
         {VALUE, 2, 0, "row 1 has a zero on the diagonal"}) {
        int32_t row_start[] = {0, 1, 3, 4, 7}, columns[] = {0, 0, 1, 2, 0, 2, 3};
        double complex values[] = {1, 1, 1, 1, 1, 1, 1};
        if (damage->array == VALUE)
            values[damage->index] = damage->value;
        else
            (damage->array == COLUMN ? columns : row_start)[damage->index] = damage->value;
        Sparse l = {device, {KSWEEP_TYPE_F32, 4, 4, 7}, row_start, columns, values};
        sparse_upload(&l);
        ksweep_plan *plan = (ksweep_plan *)&l;
        expect_refusal(KSWEEP_BAD_ARGUMENT, damage->message,
                       ksweep_sptrsv_plan(&plan, &l.on_device, &options, &error));
        cr_expect(plan == NULL);
        const bool suits_a_product = strstr(damage->message, "diagonal");
        const ksweep_status of_product = ksweep_spmv_plan(&plan, &l.on_device, &options, NULL);
        cr_expect(of_product == (suits_a_product ? KSWEEP_SUCCESS : KSWEEP_BAD_ARGUMENT));
        ksweep_plan_destroy(plan);
        sparse_withdraw(&l);
    }
}
