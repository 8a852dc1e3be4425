/* Makes a solvable system of any square matrix.
 *
 * L has the input's entries below the diagonal, unchanged. A diagonal element that is absent or
 * zero becomes the sum of the magnitudes before it in its row, or 1 if that is zero. A dominant
 * diagonal is also raised to that sum wherever it is less. An element of x then exceeds the earlier
 * ones by no more than its own b over its diagonal, so x cannot grow exponentially. */
#include "base/random.h"
#include "base/resources.h"
#include "ops/sptrsv/levels.h"
#include "workloads/sptrsv/sptrsv.h"

#include <complex.h>

enum { PARALLEL_FROM = 1 << 15 };

/* For other right-hand sides than the one that is tried. */
static const double HEADROOM = 0x1p20;

static double complex value_at(const ksweep_matrix *matrix, size_t entry) {
    if (matrix->parts == 2)
        return matrix->values[2 * entry] + I * matrix->values[2 * entry + 1];
    return matrix->parts ? matrix->values[entry] : 1;
}

static double magnitude_of(double complex value) {
    return cimag(value) == 0 ? fabs(creal(value)) : cabs(value);
}

static void set_entry(Matrix *l, size_t entry, int32_t column, double complex value) {
    l->columns[entry] = column;
    l->values[entry * l->parts] = creal(value);
    if (l->parts == 2)
        l->values[entry * 2 + 1] = cimag(value);
}

double triangle_diagonal(const Triangle *triangle, int32_t row) {
    return magnitude_of(value_at(&triangle->matrix, triangle->matrix.row_start[row + 1] - 1));
}

static bool lay_out(Matrix *l, const ksweep_matrix *input, GError **error) {
#pragma omp parallel for if (input->nnz > PARALLEL_FROM)
    for (int32_t row = 0; row < l->rows; row++) {
        int32_t end = input->row_start[row];
        while (end < input->row_start[row + 1] && input->columns[end] < row)
            end++;
        l->row_start[row + 1] = end - input->row_start[row] + 1;
    }
    return matrix_allocate_entries(l, error);
}

/* A subnormal number counts as zero, since it has no reciprocal. */
static double complex choose_diagonal(double complex stored, double others,
                                      const Precision *precision, bool dominant) {
    const double magnitude = magnitude_of(stored);
    if (magnitude < precision->smallest)
        return others < precision->smallest ? 1 : others;
    if (dominant && magnitude < others)
        return stored / magnitude * others;
    return stored;
}

/* Returns whether the diagonal was changed. */
static bool copy_row(Matrix *l, const ksweep_matrix *input, int32_t row, const Precision *precision,
                     bool dominant) {
    const int32_t last = l->row_start[row + 1] - 1;
    int32_t from = input->row_start[row];
    double others = 0;
    for (int32_t to = l->row_start[row]; to < last; to++, from++) {
        set_entry(l, to, input->columns[from], value_at(input, from));
        others += magnitude_of(value_at(input, from));
    }
    const bool is_stored = from < input->row_start[row + 1] && input->columns[from] == row;
    const double complex stored = is_stored ? value_at(input, from) : 0;
    const double complex diagonal = choose_diagonal(stored, others, precision, dominant);
    set_entry(l, last, row, diagonal);
    return diagonal != stored;
}

/* Solves for one right-hand side like those that kernels get, to see how large the numbers grow. */
static bool check_range(const Triangle *triangle, const Precision *precision, bool dominant,
                        GError **error) {
    const ksweep_matrix *l = &triangle->matrix;
    const double limit = precision->largest / HEADROOM;
    auto_pages double complex *x = pages_allocate(l->rows * sizeof *x, error);
    for (int32_t row = 0; x && row < l->rows; row++) {
        const int32_t last = l->row_start[row + 1] - 1;
        const double scale = triangle_diagonal(triangle, row);
        double complex sum = scale * random_value(random_at(0, row));
        double magnitude = scale;
        for (int32_t i = l->row_start[row]; i < last; i++) {
            const double complex term = value_at(l, i) * x[l->columns[i]];
            sum -= term;
            magnitude += magnitude_of(term);
        }
        x[row] = l->parts == 2 ? sum / value_at(l, last) : sum / creal(value_at(l, last));
        if (!(magnitude < limit && magnitude < limit * scale))
            return fail_as(error, ERROR_SKIPPED, "row %d of the solve may leave the range of %s%s",
                           row, precision->name,
                           dominant ? "" : "; diagonal = \"dominant\" keeps x from growing");
    }
    return x != NULL;
}

static bool count_levels(Triangle *triangle, GError **error) {
    const ksweep_matrix *l = &triangle->matrix;
    auto_pages int32_t *levels = pages_allocate(l->rows * sizeof *levels, error);
    if (levels)
        triangle->levels = find_levels(l->rows, l->row_start, l->columns, l->rows, levels);
    return levels != NULL;
}

bool triangle_make(Triangle *triangle, const ksweep_matrix *input, const Precision *precision,
                   bool dominant, GError **error) {
    if (input->rows != input->cols)
        return fail_as(error, ERROR_SKIPPED, "the matrix is not square, but %d by %d", input->rows,
                       input->cols);
    Matrix *l = triangle->storage =
        matrix_with_rows(input->rows, input->rows, MAX(input->parts, 1), error);
    if (!l || !lay_out(l, input, error))
        return false;
    int32_t changed = 0;
#pragma omp parallel for schedule(dynamic, 4096) reduction(+ : changed) if (l->nnz > PARALLEL_FROM)
    for (int32_t row = 0; row < l->rows; row++)
        changed += copy_row(l, input, row, precision, dominant);
    triangle->changed_diagonal = changed;
    const MatrixSummary summary = matrix_summarise(l);
    triangle->matrix = (ksweep_matrix){.rows = l->rows,
                                       .cols = l->cols,
                                       .nnz = l->nnz,
                                       .row_start = l->row_start,
                                       .columns = l->columns,
                                       .values = l->values,
                                       .parts = l->parts,
                                       .longest_row = summary.longest_row,
                                       .smallest = summary.smallest};
    return check_range(triangle, precision, dominant, error) && count_levels(triangle, error);
}
