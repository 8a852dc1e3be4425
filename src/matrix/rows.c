/* Puts the entries of rows in order. */
#include "matrix/matrix.h"

enum { SHORT_ROW = 16 };

/* A key is a column above the entry's place in its row, so keys are distinct and order is stable.
 */
typedef uint64_t Key;

/* A key's place is the number of smaller keys: quadratic, but with no branch to mispredict. */
static void sort_short(const Key *from, Key *to, size_t count) {
    for (size_t i = 0; i < count; i++) {
        size_t place = 0;
        for (size_t j = 0; j < count; j++)
            place += from[j] < from[i];
        to[place] = from[i];
    }
}

/* Sorts into `to`. Both arrays hold the keys on entry. */
static void sort_keys(Key *from, Key *to, size_t count) {
    if (count <= SHORT_ROW) {
        sort_short(from, to, count);
        return;
    }
    size_t half = count / 2, a = 0, b = half;
    sort_keys(to, from, half);
    sort_keys(to + half, from + half, count - half);
    while (a < half && b < count) {
        bool second = from[b] < from[a];
        *to++ = second ? from[b] : from[a];
        a += !second;
        b += second;
    }
    memcpy(to, from + (a < half ? a : b), (half - a + count - b) * sizeof *to);
}

/* `keys` has room for twice the row. */
static bool sort_row(uint32_t *columns, double *values, size_t parts, size_t count, Key *keys) {
    Key *spare = keys + count;
    for (size_t i = 0; i < count; i++)
        keys[i] = spare[i] = (Key)columns[i] << 32 | i;
    sort_keys(spare, keys, count);
    bool duplicates = false;
    for (size_t i = 0; i < count; i++) {
        columns[i] = keys[i] >> 32;
        duplicates |= i && columns[i] == columns[i - 1];
    }
    for (size_t part = 0; part < parts; part++) {
        for (size_t i = 0; i < count; i++)
            memcpy(&spare[i], &values[(uint32_t)keys[i] * parts + part], sizeof(double));
        for (size_t i = 0; i < count; i++)
            memcpy(&values[i * parts + part], &spare[i], sizeof(double));
    }
    return duplicates;
}

bool matrix_sort_rows(Matrix *matrix, int32_t first, int32_t end) {
    Key *keys = NULL;
    size_t room = 0;
    bool duplicates = false;
    for (int32_t row = first; row < end; row++) {
        size_t start = matrix->row_start[row], count = matrix->row_start[row + 1] - start;
        uint32_t *columns = (uint32_t *)matrix->columns + start, disorder = 0;
        for (size_t i = 1; i < count; i++)
            disorder |= columns[i - 1] >= columns[i];
        if (!disorder)
            continue;
        if (count > room) {
            room = count;
            keys = g_renew(Key, keys, 2 * room);
        }
        double *values = matrix->parts ? matrix->values + start * matrix->parts : NULL;
        duplicates |= sort_row(columns, values, matrix->parts, count, keys);
    }
    g_free(keys);
    return duplicates;
}

void matrix_merge_duplicates(Matrix *matrix) {
    size_t kept = 0, next = 0, parts = matrix->parts;
    for (int32_t row = 0; row < matrix->rows; row++) {
        int32_t previous = -1;
        for (; next < (size_t)matrix->row_start[row + 1]; next++) {
            bool again = matrix->columns[next] == previous;
            kept += !again;
            matrix->columns[kept - 1] = previous = matrix->columns[next];
            for (size_t part = 0; part < parts; part++) {
                double value = matrix->values[next * parts + part];
                double *sum = &matrix->values[(kept - 1) * parts + part];
                *sum = again ? *sum + value : value;
            }
        }
        matrix->row_start[row + 1] = (int32_t)kept;
    }
    matrix->nnz = (int32_t)kept;
}
