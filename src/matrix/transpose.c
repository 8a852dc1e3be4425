/* Transposes by counting each column's entries, and then dealing them out row by row. */
#include "base/resources.h"
#include "matrix/matrix.h"

Matrix *matrix_transposed(const Matrix *matrix, GError **error) {
    if (!matrix)
        return NULL;
    const size_t parts = matrix->parts, entries = matrix->nnz;
    g_autoptr(Matrix) result = g_new0(Matrix, 1);
    *result = (Matrix){matrix->cols, matrix->rows, matrix->nnz, .parts = matrix->parts};
    if (!(result->row_start = pages_allocate((result->rows + 2L) * sizeof(int32_t), error)) ||
        !(result->columns = pages_allocate(entries * sizeof(int32_t), error)) ||
        !(result->values = pages_allocate(entries * parts * sizeof(double), error)))
        return NULL;
    /* Each row's next place ends up as the start of the row after it. */
    int32_t *next = result->row_start + 1;
    for (size_t i = 0; i < entries; i++)
        next[matrix->columns[i] + 1]++;
    for (int32_t row = 0; row < result->rows; row++)
        next[row + 1] += next[row];
    for (int32_t row = 0; row < matrix->rows; row++)
        for (int32_t i = matrix->row_start[row]; i < matrix->row_start[row + 1]; i++) {
            const size_t place = next[matrix->columns[i]]++;
            result->columns[place] = row;
            for (size_t part = 0; part < parts; part++)
                result->values[place * parts + part] = matrix->values[i * parts + part];
        }
    return g_steal_pointer(&result);
}
