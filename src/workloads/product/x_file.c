/* An x of the user's own, from a file. */
#include "base/resources.h"
#include "base/text.h"
#include "workloads/product/product.h"

typedef struct {
    double parts[2];
} Element;

/* "1,5" may be one number or two. So a comma parts numbers only in a single row that has more of
 * them, or where a blank follows it. */
static bool has_row_of_commas(const char *text) {
    return g_regex_match_simple(
        "\\A\\s*+[^\\s;]*(,[^\\s;]*,|\\.\\d*,|,[-+]?\\d*\\.)[^\\s;]*+\\s*+\\z", text, G_REGEX_RAW,
        0);
}

static bool read_word(const char *word, bool is_first, GArray *values, GError **error) {
    Element value = {0};
    if (parse_number(word, value.parts, NULL)) {
        g_array_append_val(values, value);
        return true;
    }
    if (is_first && (g_ascii_isalpha(*word) || *word == ','))
        return fail(error, "\"%.40s\" is a heading, not a number; remove that line", word);
    if (strchr(word, ','))
        return fail(error,
                    "\"%.40s\" has a comma; write decimals with a point, and give one row "
                    "or one column",
                    word);
    return fail(error, "\"%.40s\" is not a number", word);
}

static GArray *read_plain_vector(const char *text, const char *name, GError **error) {
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(Element));
    const char *separators = has_row_of_commas(text) ? " \t\r\n\";," : " \t\r\n\";";
    for (int line = 1; *text;) {
        size_t length = strcspn(text, *text == '#' ? "\r\n" : separators), kept = length;
        while (kept && text[kept - 1] == ',')
            kept--;
        g_autofree char *word = g_strndup(text, kept);
        if (kept && *text != '#' && !read_word(word, !values->len, values, error)) {
            g_prefix_error(error, "%s:%d: ", name, line);
            return NULL;
        }
        line += *text == '\n';
        text += MAX(length, 1);
    }
    return g_steal_pointer(&values);
}

static GArray *read_market_vector(const char *path, const char *name, int32_t width,
                                  GError **error) {
    g_autoptr(Matrix) matrix = matrix_read(path, name, error);
    if (!matrix)
        return NULL;
    if (width > 1 && matrix->cols != width) {
        error_set(error, ERROR_SKIPPED, "%s has %s, and the width is %d", name,
                  text_count(matrix->cols, "column").text, width);
        return NULL;
    }
    if ((int64_t)matrix->rows * matrix->cols > MATRIX_LIMIT) {
        error_set(error, ERROR_SKIPPED, "%s has too many elements", name);
        return NULL;
    }
    if (width == 1 && MIN(matrix->rows, matrix->cols) != 1) {
        error_set(error, ERROR_FAILED, "%s: x must be one row or column, and this is %d by %d",
                  name, matrix->rows, matrix->cols);
        return NULL;
    }
    GArray *values =
        g_array_set_size(g_array_new(false, true, sizeof(Element)), matrix->rows * matrix->cols);
    for (int32_t row = 0; row < matrix->rows; row++)
        for (int32_t i = matrix->row_start[row]; i < matrix->row_start[row + 1]; i++)
            g_array_index(values, Element, row * matrix->cols + matrix->columns[i]) =
                (Element){{matrix_value(matrix, i), matrix_imaginary(matrix, i)}};
    return values;
}

double *product_read_x(const char *path, int32_t length, int32_t width, size_t parts,
                       GError **error) {
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *contents = NULL;
    size_t bytes;
    if (!g_file_get_contents(path, &contents, &bytes, error))
        return NULL;
    const char *text = without_bom(contents);
    bool is_binary = strlen(contents) < bytes || starts_with(text, "BZh");
    bool plain = !is_binary && text[strspn(text, " \t\r\n")] != '%';
    g_autoptr(GArray) values =
        plain ? read_plain_vector(text, name, error) : read_market_vector(path, name, width, error);
    if (!values)
        return NULL;
    const size_t count = (size_t)length * width;
    if (values->len != count) {
        error_set(error, ERROR_SKIPPED, "%s has %s, and the matrix has %s%s", name,
                  text_count(values->len, "value").text, text_count(length, "column").text,
                  width > 1 ? ", each of which needs a row of x" : "");
        return NULL;
    }
    auto_pages double *vector = pages_allocate(count * parts * sizeof *vector, error);
    for (size_t i = 0; vector && i < count; i++) {
        const Element *element = &g_array_index(values, Element, i);
        if (parts == 1 && element->parts[1] != 0) {
            error_set(error, ERROR_SKIPPED, "%s is complex, and the precision is real", name);
            return NULL;
        }
        memcpy(&vector[i * parts], element, parts * sizeof *vector);
    }
    return g_steal_pointer(&vector);
}
