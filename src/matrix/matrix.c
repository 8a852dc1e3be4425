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

/* Sums a fixed number of pieces, so that the result does not depend on the number of threads, and
 * in long double, so that squares neither overflow nor vanish. */
static void summarise_values(const Matrix *matrix, MatrixSummary *summary) {
    enum { PIECES = 256 };
    long double sums[PIECES], squares[PIECES];
    double largest = 0, smallest = INFINITY;
    size_t parts = matrix->parts;
#pragma omp parallel for reduction(max : largest) reduction(min : smallest) if (matrix->nnz > 100000)
    for (size_t piece = 0; piece < PIECES; piece++) {
        long double sum = 0, square = 0;
        size_t end = (piece + 1) * matrix->nnz / PIECES * parts;
        for (size_t i = piece * matrix->nnz / PIECES * parts; i < end; i++) {
            double value = matrix->values[i], magnitude = fabs(value);
            if ((i & (parts - 1)) == 0)
                sum += value;
            square += (long double)value * value;
            largest = MAX(largest, magnitude);
            smallest = MIN(smallest, magnitude > 0 ? magnitude : INFINITY);
        }
        sums[piece] = sum;
        squares[piece] = square;
    }
    for (size_t piece = 1; piece < PIECES; piece++) {
        sums[0] += sums[piece];
        squares[0] += squares[piece];
    }
    summary->sum = (double)sums[0];
    summary->frobenius = (double)sqrtl(squares[0]);
    summary->largest = largest;
    summary->smallest = smallest;
    summary->finite = isfinite(squares[0]);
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
