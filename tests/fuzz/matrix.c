/* Any file gives an error, or a matrix whose indexes are in range and in order. */
#include "matrix/matrix.h"
#include "input.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    const char *path = as_file(bytes, length);
    MatrixShape shape;
    if (matrix_read_shape(path, "m", &shape, NULL) && shape.rows > 1e6) /* valid, but slow */
        return 0;
    g_autoptr(GError) error = NULL;
    g_autoptr(Matrix) matrix = matrix_read(path, "input", &error);
    g_assert(!matrix != !error);
    if (!matrix)
        return 0;
    g_assert(matrix->row_start[0] == 0 && matrix->row_start[matrix->rows] == matrix->nnz);
    for (int32_t row = 0; row < matrix->rows; row++)
        for (int32_t i = matrix->row_start[row], last = -1; i < matrix->row_start[row + 1];
             last = matrix->columns[i++])
            g_assert(matrix->columns[i] > last && matrix->columns[i] < matrix->cols);
    matrix_summarise(matrix);
    return 0;
}
