/* Generated matrices: well formed, the same everywhere, and true to their kinds. */
#include "base/digest.h"
#include "matrix/generate.h"
#include "support.h"

#include <math.h>
#include <omp.h>

SUITE(generators);

static Matrix *generate(const char *name, int32_t size) {
    const Generator *generator = generators;
    while (!same(generator->name, name))
        generator++;
    return matrix_generate(generator, size, 1, NULL);
}

static int32_t misplaced_entries(const Matrix *matrix) {
    int32_t bad = 0;
    for (int32_t row = 0; row < matrix->rows; row++) {
        int32_t last = -1;
        for (int32_t i = matrix->row_start[row]; i < matrix->row_start[row + 1]; i++) {
            bad += matrix->columns[i] <= last || matrix->columns[i] >= matrix->cols;
            last = matrix->columns[i];
        }
    }
    return bad;
}

static const char *digest_of_all(bool models) {
    g_autoptr(GString) all = g_string_new(NULL);
    for (const Generator *generator = generators; generator->name; generator++) {
        if ((generator->model != NULL) != models)
            continue;
        for (const int32_t *size = (const int32_t[]){1, 2, 17, 1000, 20011, 0}; *size; size++) {
            g_autoptr(Matrix) matrix = matrix_generate(generator, *size, 1, NULL);
            cr_expect_eq(MAX(matrix->rows, matrix->cols), *size, "%s", generator->name);
            cr_expect(models || matrix->rows == matrix->cols);
            cr_expect_eq(misplaced_entries(matrix), 0, "%s of %d", generator->name, *size);
            g_string_append(all, digest_bytes(matrix->columns, matrix->nnz * sizeof(int32_t)).text);
            g_string_append(all, digest_bytes(matrix->values, matrix->nnz * sizeof(double)).text);
        }
    }
    return intern(digest_bytes(all->str, all->len).text);
}

/* Published results depend on these, so a change here needs a new generator name. */
Test(generators, are_the_same_everywhere) {
    for (int threads = 1; threads <= 3; threads += 2) {
        omp_set_num_threads(threads);
        cr_expect_str_eq(digest_of_all(false), "0fdbf6761b5caef642276e2dbddbf259");
        cr_expect_str_eq(digest_of_all(true), "74860990c5c7a6bb3744176cd3def020");
    }
}

Test(generators, whole_cubes_have_their_entries) {
    const int32_t cube_entries[] = {0, 7 * 1000 - 6 * 100, 28 * 28 * 28, 28 * 28 * 28,
                                    9 * 28 * 28 * 28};
    for (size_t i = 1; i < G_N_ELEMENTS(cube_entries); i++) {
        g_autoptr(Matrix) matrix =
            matrix_generate(&generators[i], 1000 * generators[i].unknowns, 1, NULL);
        cr_expect_eq(matrix->nnz, cube_entries[i], "%s", generators[i].name);
    }
}

/* NaN where there is no entry. */
static double entry_at(const Matrix *matrix, int32_t row, int32_t column) {
    for (int32_t i = matrix->row_start[row]; i < matrix->row_start[row + 1]; i++)
        if (matrix->columns[i] == column)
            return matrix->values[i];
    return NAN;
}

static void expect_symmetric(const char *name, double tolerance) {
    g_autoptr(Matrix) matrix = generate(name, 5002);
    int32_t unlike = 0;
    for (int32_t row = 0; row < matrix->rows; row++)
        for (int32_t i = matrix->row_start[row]; i < matrix->row_start[row + 1]; i++) {
            double mirror = entry_at(matrix, matrix->columns[i], row);
            unlike += !(fabs(matrix->values[i] - mirror) <= tolerance);
        }
    cr_expect_eq(unlike, 0, "%s", name);
}

Test(generators, symmetric_kinds_are_symmetric) {
    const char *const exact[] = {"poisson2d", "poisson3d", "elasticity", "road", "neighbours"};
    for (size_t i = 0; i < G_N_ELEMENTS(exact); i++)
        expect_symmetric(exact[i], 0);
    expect_symmetric("multigrid", 1e-13);
}

/* A constant field takes no force, except next to the fixed boundary. */
static void expect_balanced(const char *name, int32_t size, int32_t inner_rows) {
    g_autoptr(Matrix) matrix = generate(name, size);
    int32_t balanced = 0, positive = 0;
    for (int32_t row = 0; row < size; row++) {
        double sum = 0, diagonal = entry_at(matrix, row, row);
        for (int32_t i = matrix->row_start[row]; i < matrix->row_start[row + 1]; i++)
            sum += matrix->values[i];
        balanced += fabs(sum) < 1e-12 * diagonal;
        positive += diagonal > 0;
    }
    cr_expect_eq(balanced, inner_rows, "%s has %d", name, balanced);
    cr_expect_eq(positive, size, "%s", name);
}

Test(generators, stiffness_matrices_are_in_balance) {
    expect_balanced("poisson2d", 50 * 50, 48 * 48);
    expect_balanced("poisson3d", 12 * 12 * 12, 10 * 10 * 10);
    expect_balanced("elasticity", 3 * 12 * 12 * 12, 3 * 10 * 10 * 10);
}

Test(generators, the_planner_knows_their_entries) {
    enum { SIZE = 30000 };
    for (const Generator *generator = generators; generator->name; generator++) {
        g_autoptr(Matrix) matrix = matrix_generate(generator, SIZE, 1, NULL);
        double share = (double)matrix->nnz / SIZE / generator->row_length;
        cr_expect(share > 0.75 && share < 1.1, "%s has %g of them", generator->name, share);
    }
}

static void expect_rows_alike(const char *name, const char *file, double factor) {
    g_autoptr(Matrix) real = matrix_read(need_shared(format("matrices/%s", file)), file, NULL);
    g_autoptr(Matrix) model = generate(name, real->rows);
    MatrixSummary theirs = matrix_summarise(real), ours = matrix_summarise(model);
    const double ratios[] = {ours.row_mean / theirs.row_mean,
                             ours.row_deviation / theirs.row_deviation,
                             (double)ours.longest_row / theirs.longest_row};
    for (size_t i = 0; i < G_N_ELEMENTS(ratios); i++)
        cr_expect(ratios[i] < factor && ratios[i] > 1 / factor, "%s: ratio %zu is %g", name, i,
                  ratios[i]);
}

Test(generators, rows_are_like_those_of_real_matrices) {
    expect_rows_alike("road", "usroads.mtx.gz", 1.8);
    expect_rows_alike("circuit", "rajat01.mtx.gz", 1.5);
    expect_rows_alike("elasticity", "bcsstk24.mtx.gz", 1.5);
}
