#include "matrix/smtx.h"

#include "base/resources.h"
#include "base/text.h"

enum { SIZES = 3, MOST_BLANKS = 4096 };

bool smtx_recognise(const Source *source, MatrixShape *shape) {
    g_autofree char *start = source_start(source);
    g_autoptr(GRegex) form = g_regex_new("(\\d+), *(\\d+), *(\\d+) *\\R0 +\\d", G_REGEX_RAW,
                                         G_REGEX_MATCH_ANCHORED, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(form, without_bom(start), 0, &match))
        return false;
    g_auto(GStrv) groups = g_match_info_fetch_all(match);
    *shape = (MatrixShape){g_ascii_strtod(groups[1], NULL), g_ascii_strtod(groups[2], NULL),
                           g_ascii_strtod(groups[3], NULL)};
    return true;
}

typedef struct {
    Source *source;
    char buffer[1 << 16];
    ssize_t length, used;
    GError *error;
} Scanner;

/* -1 at the end, or after an error. */
static int next_byte(Scanner *scanner) {
    if (scanner->used == scanner->length) {
        scanner->length =
            source_read(scanner->source, scanner->buffer, sizeof scanner->buffer, &scanner->error);
        scanner->used = 0;
    }
    return scanner->length > 0 ? (unsigned char)scanner->buffer[scanner->used++] : -1;
}

static bool is_separator(int byte) {
    return byte == ',' || byte == 0xef || byte == 0xbb || byte == 0xbf /* a BOM */ ||
           (byte > 0 && g_ascii_isspace(byte));
}

/* -1 at the end, and past MATRIX_LIMIT for anything but a number that can be an index. */
static int64_t next_number(Scanner *scanner) {
    int byte = next_byte(scanner);
    for (int blanks = 0; is_separator(byte) && blanks < MOST_BLANKS; blanks++)
        byte = next_byte(scanner);
    if (byte < 0)
        return -1;
    int64_t number = 0, digits = 0;
    for (; byte >= '0' && byte <= '9' && digits < 12; byte = next_byte(scanner), digits++)
        number = 10 * number + (byte - '0');
    return digits && (byte < 0 || is_separator(byte)) ? number : INT64_MAX;
}

static bool read_indexes(Scanner *scanner, const char *what, int32_t *indexes, int64_t count,
                         int64_t most, GError **error) {
    for (int64_t i = 0; i < count; i++) {
        int64_t number = next_number(scanner);
        if (scanner->error) {
            g_propagate_error(error, g_steal_pointer(&scanner->error));
            return false;
        }
        if (number < 0)
            return fail(error, "the file ends after %ld of its %ld %ss; is it cut short?", i, count,
                        what);
        if (number > most)
            return fail(error, "%s %ld is not a whole number from 0 to %ld", what, i + 1, most);
        indexes[i] = (int32_t)number;
    }
    return true;
}

static bool check_row_starts(const Matrix *matrix, GError **error) {
    for (int32_t row = 0; row < matrix->rows; row++)
        if (matrix->row_start[row + 1] < matrix->row_start[row])
            return fail(error, "row %d starts before the row above it", row + 2);
    return matrix->row_start[matrix->rows] == matrix->nnz ||
           fail(error, "its rows have %d entries, and its first line says %d",
                matrix->row_start[matrix->rows], matrix->nnz);
}

static bool read_pattern(Source *source, Matrix *matrix, GError **error) {
    g_autofree Scanner *scanner = g_new0(Scanner, 1);
    int32_t sizes[SIZES];
    scanner->source = source;
    if (!read_indexes(scanner, "size", sizes, SIZES, MATRIX_LIMIT, error) ||
        !read_indexes(scanner, "row start", matrix->row_start, matrix->rows + 1L, matrix->nnz,
                      error) ||
        !check_row_starts(matrix, error) ||
        !read_indexes(scanner, "column", matrix->columns, matrix->nnz, matrix->cols - 1L, error))
        return false;
    if (next_number(scanner) >= 0)
        return fail(error, "other data follows its %d columns", matrix->nnz);
    if (!scanner->error)
        return source_verify(source, error);
    g_propagate_error(error, scanner->error);
    return false;
}

Matrix *smtx_read(Source *source, MatrixShape shape, GError **error) {
    if (!matrix_check_shape(shape, error))
        return NULL;
    g_autoptr(Matrix) matrix = matrix_with_rows((int32_t)shape.rows, (int32_t)shape.cols, 0, error);
    if (!matrix)
        return NULL;
    matrix->nnz = (int32_t)shape.nnz;
    matrix->field = FIELD_PATTERN;
    matrix->columns = pages_allocate(matrix->nnz * sizeof(int32_t), error);
    if (!matrix->columns || !read_pattern(source, matrix, error))
        return NULL;
    if (matrix_sort_rows(matrix, 0, matrix->rows)) {
        error_set(error, ERROR_FAILED, "a row has the same column twice");
        return NULL;
    }
    return g_steal_pointer(&matrix);
}
