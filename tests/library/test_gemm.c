#include "support.h"

typedef struct {
    int64_t m, n, k, padding;
} Shape;

/* In half of all calls. */
static void put_infinity(Dense *dense, uint64_t *seed) {
    const int64_t row = random_below(seed, (uint32_t)dense->rows);
    const int64_t col = random_below(seed, (uint32_t)dense->cols);
    if (random_below(seed, 2))
        *dense_at(dense, row, col) = INFINITY;
}

/* With `infinite`, a few elements are infinite, which shows any lane that is multiplied by mistake.
 */
static void expect_product(ksweep_plan *plan, const ksweep_device *device, ksweep_datatype type,
                           Shape shape, Scaling scaling, bool infinite) {
    uint64_t seed = (uint64_t)(shape.m << 32 | shape.n << 16 | shape.k);
    Dense a = dense_new(device, type, shape.m, shape.k, shape.k + shape.padding, scaling.offset);
    Dense b = dense_new(device, type, shape.k, shape.n, shape.n + shape.padding, scaling.offset);
    Dense c =
        dense_new(device, type, shape.m, shape.n, shape.n + 2 * shape.padding, scaling.offset);
    dense_randomise(&a, &seed);
    dense_randomise(&b, &seed);
    if (scaling.beta != 0)
        dense_randomise(&c, &seed);
    if (infinite) {
        put_infinity(&a, &seed);
        put_infinity(&b, &seed);
    }
    dense_upload(&a);
    dense_upload(&b);
    dense_upload(&c);
    assert_succeeds(ksweep_gemm_run(plan, ALPHA(type, scaling), a.data, b.data, BETA(type, scaling),
                                    c.data, &error));
    for (int64_t i = 0; i < shape.m; i++)
        for (int64_t j = 0; j < shape.n; j++) {
            const double complex *row = dense_at(&a, i, 0), *column = dense_at(&b, 0, j);
            double sum = 0;
            for (int64_t l = 0; l < shape.k; l++)
                sum += creal(row[l]) * creal(column[l * b.ld]);
            scale_into(dense_at(&c, i, j), scaling, sum);
        }
    dense_finish(&c, ksweep_plan_summary(plan));
    dense_finish(&a, "A");
    dense_finish(&b, "B");
}

static ksweep_plan *plan_for(ksweep_datatype type, Shape shape, const ksweep_options *options) {
    ksweep_plan *plan;
    assert_succeeds(ksweep_gemm_plan(&plan, type, shape.m, shape.n, shape.k,
                                     shape.k + shape.padding, shape.n + shape.padding,
                                     shape.n + 2 * shape.padding, options, &error));
    return plan;
}

ON_EACH_DEVICE(gemm_is_right) {
    EACH(ksweep_datatype, type, KSWEEP_TYPE_F32, KSWEEP_TYPE_F64)
        EACH(Shape, shape, {0, 3, 3, 0}, {3, 0, 3, 1}, {3, 4, 0, 1}, {1, 1, 1, 0}, {64, 64, 64, 4},
             {67, 131, 45, 3}, {4, 5, 9001, 0}, {270, 72, 36, 0}) {
            ksweep_plan *plan = plan_for(*type, *shape, &(ksweep_options){device, 2});
            for (int index = 0; index < SCALINGS; index++)
                expect_product(plan, device, *type, *shape, scaling_at(*type, index), false);
            ksweep_plan_destroy(plan);
        }
}

Test(library, every_rung_of_the_ladder_is_right) {
    int rungs = 0;
    for (const ksweep_rung *rung; (rung = ksweep_gemm_ladder(rungs)); rungs++)
        EACH(ksweep_datatype, type, KSWEEP_TYPE_F32, KSWEEP_TYPE_F64)
            EACH(Shape, shape, {1, 1, 1, 0}, {37, 53, 41, 1}, {9, 19, 700, 0})
                EACH(int, threads, 1, 2) {
                    const ksweep_options options = {.threads = *threads, .kernel = rung->name};
                    ksweep_plan *plan = plan_for(*type, *shape, &options);
                    expect_product(plan, NULL, *type, *shape, scaling_at(*type, 0), true);
                    ksweep_plan_destroy(plan);
                }
    /* Six of plain C, one or more with micro-kernels, and `auto`. */
    cr_assert(rungs >= 8);
    cr_expect(strcmp(ksweep_gemm_ladder(0)->name, "naive") == 0);
    cr_expect(strcmp(ksweep_gemm_ladder(rungs - 1)->name, "auto") == 0);
    cr_expect(ksweep_gemm_ladder(-1) == NULL);
}

Test(library, small_products_take_every_width) {
    EACH(ksweep_datatype, type, KSWEEP_TYPE_F32, KSWEEP_TYPE_F64)
        for (int64_t n = 1; n <= 36; n++)
            EACH(Shape, shape, {n, n, n, 0}, {1 + n % 9, n, 37 - n, 1}, {19, n, 61, 2}) {
                ksweep_plan *plan = plan_for(*type, *shape, &(ksweep_options){.threads = 1});
                expect_product(plan, NULL, *type, *shape, scaling_at(*type, 0), true);
                ksweep_plan_destroy(plan);
            }
}

/* Lanes that overlap or stay empty must not turn an infinity into NaN. */
Test(library, infinities_stay_in_their_rows_and_columns) {
    int last = 0;
    while (ksweep_gemm_ladder(last + 1))
        last++;
    const char *widest = ksweep_gemm_ladder(last - 1)->name;
    uint64_t seed = 1;
    EACH(ksweep_datatype, type, KSWEEP_TYPE_F32, KSWEEP_TYPE_F64)
        for (int product = 0; product < 2000; product++) {
            const uint32_t most = product % 40 < 4 ? 150 : 40;
            Shape shape = {.padding = 1};
            shape.m = 1 + random_below(&seed, most);
            shape.n = 1 + random_below(&seed, most);
            shape.k = 1 + random_below(&seed, 2 * most);
            const ksweep_options options = {.threads = product / 2 % 2 ? 3 : 1,
                                            .kernel = product % 2 ? widest : "auto"};
            ksweep_plan *plan = plan_for(*type, shape, &options);
            expect_product(plan, NULL, *type, shape, scaling_at(*type, 0), true);
            ksweep_plan_destroy(plan);
        }
}

/* The step of an LU factorisation: the last block loses the product of its two neighbours. */
ON_EACH_DEVICE(operands_may_be_blocks_of_one_matrix) {
    enum { SIDE = 40, DONE = 9, LEFT = SIDE - DONE };
    const double minus_one = -1, one = 1;
    Dense whole = dense_new(device, KSWEEP_TYPE_F64, SIDE, SIDE, SIDE, 0);
    dense_randomise(&whole, &(uint64_t){1});
    dense_upload(&whole);
    double *a = (double *)whole.data + DONE * SIDE, *b = (double *)whole.data + DONE, *c = a + DONE;
    ksweep_plan *plan;
    assert_succeeds(ksweep_gemm_plan(&plan, KSWEEP_TYPE_F64, LEFT, LEFT, DONE, SIDE, SIDE, SIDE,
                                     &(ksweep_options){device}, &error));
    expect_refusal(KSWEEP_BAD_ARGUMENT, "C overlaps A",
                   ksweep_gemm_run(plan, &minus_one, a + 1, b, &one, c, &error));
    expect_refusal(KSWEEP_BAD_ARGUMENT, "C overlaps A",
                   ksweep_gemm_run(plan, &minus_one, a + SIDE - 1, b, &one, c, &error));
    assert_succeeds(ksweep_gemm_run(plan, &minus_one, a, b, &one, c, &error));
    for (int i = DONE; i < SIDE; i++)
        for (int j = DONE; j < SIDE; j++)
            for (int l = 0; l < DONE; l++)
                *dense_at(&whole, i, j) -= *dense_at(&whole, i, l) * *dense_at(&whole, l, j);
    dense_finish(&whole, ksweep_plan_summary(plan));
    ksweep_plan_destroy(plan);
}
