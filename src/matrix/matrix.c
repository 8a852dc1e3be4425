#include "matrix/matrix.h"

#include "base/resources.h"

#include <math.h>

const char *const field_names[] = {"real", "integer", "pattern", "complex", NULL};
const char *const symmetry_names[] = {"general", "symmetric", "skew-symmetric", "hermitian", NULL};

void matrix_free(Matrix *matrix) {
    if (!matrix)
        return;
    pages_free(matrix->row_start);
    pages_free(matrix->columns);
    pages_free(matrix->values);
    g_free(matrix);
}

Matrix *matrix_with_rows(int32_t rows, int32_t cols, int parts, GError **error) {
    g_autoptr(Matrix) matrix = g_new0(Matrix, 1);
    *matrix = (Matrix){.rows = rows, .cols = cols, .parts = parts};
    matrix->row_start = pages_allocate(((size_t)rows + 1) * sizeof(int32_t), error);
    return matrix->row_start ? g_steal_pointer(&matrix) : NULL;
}

bool matrix_allocate_entries(Matrix *matrix, GError **error) {
    int64_t entries = 0;
    for (int32_t row = 0; row < matrix->rows; row++) {
        entries += matrix->row_start[row + 1];
        if (entries > MATRIX_LIMIT)
            return fail_as(error, ERROR_SKIPPED,
                           "making it takes more entries than 32-bit indexes allow");
        matrix->row_start[row + 1] = (int32_t)entries;
    }
    matrix->nnz = (int32_t)entries;
    matrix->columns = pages_allocate(entries * sizeof(int32_t), error);
    if (matrix->columns)
        matrix->values = pages_allocate(entries * matrix->parts * sizeof(double), error);
    return matrix->values;
}

static void summarise_rows(const Matrix *matrix, MatrixSummary *summary) {
    int32_t shortest = matrix->nnz, longest = 0, empty = 0;
    int64_t squares = 0;
#pragma omp parallel for reduction(min : shortest) reduction(max : longest) \
    reduction(+ : empty, squares) if (matrix->rows > 100000)
    for (int32_t row = 0; row < matrix->rows; row++) {
        int32_t length = matrix->row_start[row + 1] - matrix->row_start[row];
        shortest = MIN(shortest, length);
        longest = MAX(longest, length);
        empty += length == 0;
        squares += (int64_t)length * length;
    }
    double rows = MAX(matrix->rows, 1), mean = matrix->nnz / rows;
    summary->shortest_row = shortest;
    summary->longest_row = longest;
    summary->empty_rows = empty;
    summary->row_mean = mean;
    summary->row_deviation = sqrt(fmax(0, (double)squares / rows - mean * mean));
}

typedef struct {
    long double sum, squares;
    double largest, smallest;
} Sums;

/* Squares are taken relative to the block's largest value, so that they neither overflow nor
 * vanish. */
static void add_block(const double *values, size_t count, size_t parts, Sums *sums) {
    double largest = 0, smallest = INFINITY, sum = 0, squares = 0;
#pragma omp simd reduction(max : largest) reduction(min : smallest)
    for (size_t i = 0; i < count; i++) {
        double magnitude = fabs(values[i]), positive = magnitude > 0 ? magnitude : INFINITY;
        largest = MAX(largest, magnitude);
        smallest = MIN(smallest, positive);
    }
    double scale = CLAMP(largest, 1e-300, 1e300), inverse = 1 / scale;
#pragma omp simd reduction(+ : sum, squares) simdlen(8)
    for (size_t i = 0; i < count; i++) {
        sum += values[i];
        squares += (values[i] * inverse) * (values[i] * inverse);
    }
    sum = parts == 1 ? sum : 0;
    for (size_t i = 0; parts == 2 && i < count; i += 2)
        sum += values[i];
    *sums = (Sums){sums->sum + sum, sums->squares + (long double)squares * scale * scale,
                   MAX(sums->largest, largest), MIN(sums->smallest, smallest)};
}

/* Sums a fixed number of pieces, so that the result does not depend on the number of threads. */
static void summarise_values(const Matrix *matrix, MatrixSummary *summary) {
    enum { PIECES = 64, BLOCK = 512 };
    Sums pieces[PIECES], all = {.smallest = INFINITY};
    size_t parts = matrix->parts;
#pragma omp parallel for if (matrix->nnz > 100000)
    for (size_t piece = 0; piece < PIECES; piece++) {
        Sums sums = {.smallest = INFINITY};
        size_t end = (piece + 1) * matrix->nnz / PIECES * parts;
        for (size_t i = piece * matrix->nnz / PIECES * parts; i < end; i += BLOCK)
            add_block(matrix->values + i, MIN(BLOCK, end - i), parts, &sums);
        pieces[piece] = sums;
    }
    for (const Sums *piece = pieces; piece < pieces + PIECES; piece++)
        all = (Sums){all.sum + piece->sum, all.squares + piece->squares,
                     MAX(all.largest, piece->largest), MIN(all.smallest, piece->smallest)};
    summary->sum = (double)all.sum;
    summary->frobenius = (double)sqrtl(all.squares);
    summary->largest = all.largest;
    summary->smallest = all.smallest;
    summary->finite = isfinite(all.squares);
}

MatrixSummary matrix_summarise(const Matrix *matrix) {
    MatrixSummary summary = {.sum = matrix->nnz,
                             .frobenius = sqrt(matrix->nnz),
                             .largest = 1,
                             .smallest = 1,
                             .finite = true};
    summarise_rows(matrix, &summary);
    if (matrix->parts)
        summarise_values(matrix, &summary);
    return summary;
}

bool matrix_check_shape(MatrixShape shape, GError **error) {
    if (MAX(MAX(shape.rows, shape.cols), shape.nnz) <= MATRIX_LIMIT)
        return true;
    return fail_as(error, ERROR_SKIPPED,
                   "it is %.0f by %.0f with %.0f entries, and 32-bit indexes allow %d of each",
                   shape.rows, shape.cols, shape.nnz, MATRIX_LIMIT);
}
