/* A sparse matrix in CSR form, whatever it came from. */
#pragma once

#include "base/base.h"

/* The limit on rows, columns and entries: 32-bit indexes, with room for a kernel's last tile. */
#define MATRIX_LIMIT 2100000000

typedef enum { FIELD_REAL, FIELD_INTEGER, FIELD_PATTERN, FIELD_COMPLEX } Field;
typedef enum { GENERAL, SYMMETRIC, SKEW_SYMMETRIC, HERMITIAN } Symmetry;
extern const char *const field_names[], *const symmetry_names[];

/* Both halves of a symmetric matrix are stored. Each row's columns ascend and are distinct. The
 * arrays come from pages_allocate. */
typedef struct {
    int32_t rows, cols, nnz;
    int32_t *row_start; /* rows + 1 */
    int32_t *columns;
    double *values; /* `parts` numbers an entry */
    int parts;      /* 0 where every entry is 1, 2 for real and imaginary parts, else 1 */
    Field field;
    Symmetry symmetry;
    const char *group, *kind; /* interned, where its file's comments give them; or NULL */
} Matrix;

static inline double matrix_value(const Matrix *matrix, size_t entry) {
    return matrix->parts ? matrix->values[entry * matrix->parts] : 1;
}

static inline double matrix_imaginary(const Matrix *matrix, size_t entry) {
    return matrix->parts == 2 ? matrix->values[2 * entry + 1] : 0;
}

void matrix_free(Matrix *matrix);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Matrix, matrix_free)

/* Reads a MatrixMarket file, an edge list or a .smtx file: plain, compressed, or in an archive. The
 * error starts with `name` and, where there is one, the line. It is ERROR_SKIPPED for a matrix past
 * MATRIX_LIMIT. */
Matrix *matrix_read(const char *path, const char *name, GError **error);

typedef struct {
    double rows, cols, nnz;
} MatrixShape;

/* Fails with ERROR_SKIPPED past MATRIX_LIMIT. */
bool matrix_check_shape(MatrixShape shape, GError **error);

/* What a plain file's header promises, or its size suggests, without reading further. Mirrored
 * entries count twice. It fails as matrix_read does. */
bool matrix_read_shape(const char *path, const char *name, MatrixShape *shape, GError **error);

typedef struct {
    double sum, frobenius;
    double largest, smallest; /* magnitudes; the smallest that is not zero */
    int32_t shortest_row, longest_row, empty_rows;
    double row_mean, row_deviation;
    bool finite;
} MatrixSummary;

MatrixSummary matrix_summarise(const Matrix *matrix);

/* What depends on the order of the rows and columns, or on their places. */
typedef struct {
    int32_t bandwidth; /* the farthest that an entry is from the diagonal */
    double symmetry;   /* the share of those off it whose mirror is an entry too */
} MatrixPattern;

/* The symmetry of over a million entries is that of a sample of so many. */
MatrixPattern matrix_pattern(const Matrix *matrix);

/* Not conjugated. Gives NULL for NULL, whose error is set already. */
Matrix *matrix_transposed(const Matrix *matrix, GError **error);

/* The rest is for those who build a matrix. This one has no entries yet. */
Matrix *matrix_with_rows(int32_t rows, int32_t cols, int parts, GError **error);

/* Takes each row's length from row_start[row + 1], and makes room for the entries. */
bool matrix_allocate_entries(Matrix *matrix, GError **error);

/* Sorts rows [first, end) by column, taken as unsigned, keeping equal ones in order, and returns
 * whether there are any. */
bool matrix_sort_rows(Matrix *matrix, int32_t first, int32_t end);

/* Makes one entry of each sorted row's equal columns, with the sum of their values. */
void matrix_merge_duplicates(Matrix *matrix);
