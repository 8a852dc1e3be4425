/* Reordering a matrix: each ordering's effect, the cache, and the axis. */
#include "base/files.h"
#include "matrix/generate.h"
#include "matrix/ordering.h"
#include "support.h"

#include <math.h>

SUITE(orderings);

static const char *const orderings[] = {"rcm", "metis", "degree", "random"};

static Matrix *generated(const char *name, int32_t size) {
    const Generator *generator = generators;
    while (!same(generator->name, name))
        generator++;
    return matrix_generate(generator, size, 1, NULL);
}

static Matrix *reordered(const Matrix *matrix, const char *ordering, uint64_t seed) {
    double seconds = 0;
    Matrix *result = matrix_reordered(matrix, ordering, seed, &seconds, NULL);
    cr_assert(result && seconds > 0);
    return result;
}

static bool same_pattern(const Matrix *a, const Matrix *b) {
    return memcmp(a->row_start, b->row_start, (a->rows + 1) * sizeof(int32_t)) == 0 &&
           memcmp(a->columns, b->columns, a->nnz * sizeof(int32_t)) == 0;
}

/* Gives each entry its own place as its two parts. */
static void label_entries(Matrix *matrix, double *labels) {
    for (int32_t row = 0; row < matrix->rows; row++)
        for (size_t i = matrix->row_start[row]; i < (size_t)matrix->row_start[row + 1]; i++) {
            labels[2 * i] = row;
            labels[2 * i + 1] = matrix->columns[i];
        }
    matrix->values = labels;
    matrix->parts = 2;
}

/* Notes that the index `new` was `old`, which must agree with all that was noted before. */
static bool pair_up(int32_t *olds, int32_t *news, int32_t new, double old) {
    const bool is_first = !olds[new] && !news[(int32_t)old];
    const bool agrees = olds[new] == old + 1 && news[(int32_t)old] == new + 1;
    olds[new] = (int32_t)old + 1;
    news[(int32_t)old] = new + 1;
    return is_first || agrees;
}

static void expect_permutation(const Matrix *matrix, const Matrix *result) {
    const size_t count = (size_t)matrix->rows + matrix->cols;
    const int32_t first_column = matrix->rows == matrix->cols ? 0 : matrix->rows;
    g_autofree int32_t *olds = g_new0(int32_t, count), *news = g_new0(int32_t, count);
    bool right =
        result->rows == matrix->rows && result->cols == matrix->cols && result->nnz == matrix->nnz;
    for (int32_t row = 0; right && row < result->rows; row++)
        for (int32_t i = result->row_start[row]; i < result->row_start[row + 1]; i++) {
            right &= pair_up(olds, news, row, matrix_value(result, i));
            right &= pair_up(olds, news, first_column + result->columns[i],
                             first_column + matrix_imaginary(result, i));
            right &= i == result->row_start[row] || result->columns[i - 1] < result->columns[i];
        }
    cr_expect(right);
}

Test(orderings, each_is_a_permutation) {
    static const char *const names[] = {"web", "road", "rmat", "cover", "ratings"};
    static const int32_t sizes[] = {1, 2, 5000};
    for (size_t i = 0; i < G_N_ELEMENTS(names) * G_N_ELEMENTS(sizes); i++) {
        g_autoptr(Matrix) matrix =
            generated(names[i / G_N_ELEMENTS(sizes)], sizes[i % G_N_ELEMENTS(sizes)]);
        g_autofree double *labels = g_new(double, 2 * (size_t)matrix->nnz + 1);
        Matrix labelled = *matrix;
        label_entries(&labelled, labels);
        for (size_t k = 0; k < G_N_ELEMENTS(orderings); k++) {
            g_autoptr(Matrix) result = reordered(&labelled, orderings[k], 1);
            expect_permutation(matrix, result);
        }
    }
}

static int32_t bandwidth_of(const Matrix *matrix) {
    int32_t widest = 0;
    for (int32_t row = 0; row < matrix->rows; row++)
        for (int32_t i = matrix->row_start[row]; i < matrix->row_start[row + 1]; i++)
            widest = MAX(widest, ABS(matrix->columns[i] - row));
    return widest;
}

/* The entries of a symmetric matrix's Cholesky factor, by its elimination tree. */
static int64_t factor_entries(const Matrix *matrix) {
    g_autofree int32_t *parents = g_new0(int32_t, matrix->rows);
    g_autofree int32_t *visited = g_new0(int32_t, matrix->rows);
    int64_t count = 0;
    for (int32_t row = 0; row < matrix->rows; row++)
        for (int32_t i = matrix->row_start[row]; i < matrix->row_start[row + 1]; i++)
            for (int32_t at = matrix->columns[i]; at < row && visited[at] != row;
                 at = parents[at]) {
                visited[at] = row;
                parents[at] = parents[at] ? parents[at] : row;
                count++;
            }
    return count;
}

Test(orderings, each_does_its_job) {
    enum { SIDE = 80 };
    g_autoptr(Matrix) grid = generated("stencil5", SIDE * SIDE);
    g_autoptr(Matrix) shuffled = reordered(grid, "random", 1);
    g_autoptr(Matrix) other = reordered(grid, "random", 2);
    cr_expect(bandwidth_of(shuffled) > SIDE * SIDE / 2 && !same_pattern(shuffled, other));
    g_autoptr(Matrix) banded = reordered(shuffled, "rcm", 1);
    cr_expect_leq(bandwidth_of(banded), SIDE + 1);
    g_autoptr(Matrix) dissected = reordered(shuffled, "metis", 1);
    cr_expect_lt(2 * factor_entries(dissected), factor_entries(banded));

    g_autoptr(Matrix) wide = generated("ratings", 3000);
    g_autoptr(Matrix) sorted = reordered(wide, "degree", 1);
    const int32_t *starts = sorted->row_start;
    int32_t rises = 0;
    for (int32_t row = 1; row < sorted->rows; row++)
        rises += starts[row + 1] - starts[row] > starts[row] - starts[row - 1];
    cr_expect(rises == 0 && !same_pattern(wide, sorted));
}

Test(orderings, the_cache_is_used_and_mended) {
    g_autoptr(Matrix) matrix = generated("web", 2000);
    double first_seconds, seconds;
    g_autoptr(Matrix) first = matrix_reordered(matrix, "metis", 1, &first_seconds, NULL);
    static const char *const damages[] = {"true",
                                          "printf x | dd of=\"$f\" bs=1 seek=4003 conv=notrunc",
                                          "truncate -s -4 \"$f\"",
                                          "printf more >> \"$f\"",
                                          ": > \"$f\"",
                                          "rm -r cache/orderings; touch cache/orderings"};
    for (size_t i = 0; i < G_N_ELEMENTS(damages); i++) {
        const char *const stamp = "stat -c '%i %y' cache/orderings/*";
        const char *before =
            expect_sh(0, "f=$(ls cache/orderings/*); %s; %s; true", damages[i], stamp).out;
        g_autoptr(Matrix) again = matrix_reordered(matrix, "metis", 2, &seconds, NULL);
        cr_expect(again && same_pattern(first, again), "%s", damages[i]);
        cr_expect(i > 0 || seconds == first_seconds);
        const bool is_rewritten = i > 0 && i + 1 < G_N_ELEMENTS(damages);
        cr_expect_eq(!same(sh("%s", stamp).out, before), is_rewritten, "%s", damages[i]);
    }
}

#define ALL_ORDERINGS "orderings = [\"none\", \"rcm\", \"metis\", \"degree\", \"random\"];"

static void expect_all_orderings(const json_t *rows, size_t each) {
    cr_expect_eq(count_records(rows, "status", "ok"), 5 * each);
    cr_expect_eq(count_records(rows, "ordering", "metis"), each);
    FOR_RECORDS(row, rows)
        cr_expect_eq(cell_number(row, "reorder_s") > 0, !same(cell(row, "ordering"), "none"));
}

Test(orderings, old_rows_stay_when_orderings_are_added) {
    const char *settings =
        format("matrices = [\"%s\", \"%s\"]; kernels = \"csr\";", checkout("data/wide.mtx"),
               checkout("tests/fixtures/matrices/skew.mtx"));
    cr_expect_eq(count_records(sweep(0, "spmv", settings), "ordering", "none"), 2);
    expect_all_orderings(sweep(0, "spmv", format("%s" ALL_ORDERINGS, settings)), 2);
    cr_expect_eq(json_array_size(journal_records("results/c", "group")), 10);
    write_sweep("spmv", format("%s orderings = \"amd\";", settings));
    expect_has(expect_sh(2, "ksweep run c.cfg").err, "rcm");
}

Test(orderings, a_users_workload_has_them) {
    expect_sh(0, "cp '%s'/* .", checkout("configs/workloads/sddmm"));
    expect_all_orderings(sweep(0, "workload.c",
                               "matrices = \"gen:web\"; sizes = 300; kernels = ({ source = "
                               "\"kernel.c\"; });" ALL_ORDERINGS),
                         1);
}
