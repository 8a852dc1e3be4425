#include "base/random.h"
#include "matrix/matrix.h"

#include <stdlib.h>

enum { MOST_MIRRORED = 1 << 20 };

static int32_t bandwidth_of(const Matrix *matrix) {
    int32_t farthest = 0;
#pragma omp parallel for reduction(max : farthest) if (matrix->rows > 100000)
    for (int32_t row = 0; row < matrix->rows; row++) {
        const int32_t first = matrix->row_start[row], end = matrix->row_start[row + 1];
        if (first < end)
            farthest =
                MAX(farthest, MAX(row - matrix->columns[first], matrix->columns[end - 1] - row));
    }
    return farthest;
}

/* The first place of an ascending array whose value is above `value`. */
static int64_t first_above(const int32_t *values, int64_t first, int64_t end, int64_t value) {
    while (first < end) {
        const int64_t middle = (first + end) / 2;
        if (values[middle] > value)
            end = middle;
        else
            first = middle + 1;
    }
    return first;
}

static bool has_entry(const Matrix *matrix, int32_t row, int32_t column) {
    const int64_t first = matrix->row_start[row];
    const int64_t after = first_above(matrix->columns, first, matrix->row_start[row + 1], column);
    return after > first && matrix->columns[after - 1] == column;
}

static double symmetry_of(const Matrix *matrix) {
    if (matrix->rows != matrix->cols)
        return 0;
    if (matrix->symmetry != GENERAL)
        return 1;
    const int64_t count = MIN(matrix->nnz, MOST_MIRRORED);
    int64_t tried = 0, mirrored = 0;
#pragma omp parallel for reduction(+ : tried, mirrored) if (count > 100000)
    for (int64_t i = 0; i < count; i++) {
        const int64_t first = i * matrix->nnz / count, end = (i + 1) * matrix->nnz / count;
        const int64_t entry = first + (int64_t)(random_at(0, i) % (end - first));
        const int32_t row = (int32_t)first_above(matrix->row_start, 0, matrix->rows, entry) - 1;
        const int32_t column = matrix->columns[entry];
        tried += row != column;
        mirrored += row != column && has_entry(matrix, column, row);
    }
    return tried ? (double)mirrored / (double)tried : 1;
}

MatrixPattern matrix_pattern(const Matrix *matrix) {
    return (MatrixPattern){bandwidth_of(matrix), symmetry_of(matrix)};
}
