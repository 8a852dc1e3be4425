/* Where matrices and vectors come from: files, the SuiteSparse collection, and generators. */
#include "base/files.h"
#include "base/resources.h"
#include "base/text.h"
#include "matrix/collection.h"
#include "matrix/generate.h"
#include "workloads/spmv/spmv.h"

#include <glob.h>

#define GENERATED "gen:"
#define COLLECTED "suitesparse:"

enum { HINT_ROWS, HINT_COLS, HINT_NNZ };

static bool find_generated(const char *name, GPtrArray *inputs, GError **error) {
    guint before = inputs->len;
    for (const Generator *generator = generators; generator->name; generator++)
        if (name_matches(name, generator->name)) {
            char *id = g_strconcat(GENERATED, generator->name, NULL);
            input_add(inputs, id, g_strdup(id));
        }
    return inputs->len > before || find_named(generators, "generator", name, error);
}

static bool add_collected(GPtrArray *chosen, const InputPlace *place, GPtrArray *inputs) {
    if (!chosen)
        return false;
    FOR_EACH(const CollectedMatrix, matrix, chosen) {
        Input *input =
            input_add(inputs, g_strconcat(COLLECTED, matrix->name, NULL), g_strdup(matrix->name));
        input->path = collection_path(matrix->name);
        input->url = collection_url(place->collection_url, matrix->name);
        input->digest = g_strdup(matrix->digest);
        input->hint[HINT_ROWS] = matrix->shape.rows;
        input->hint[HINT_COLS] = matrix->shape.cols;
        input->hint[HINT_NNZ] = matrix->shape.nnz;
    }
    g_ptr_array_unref(chosen);
    return true;
}

static char *label_of(const char *path) {
    static const char *const endings[] = {".gz", ".xz", ".zst", ".bz2", ".tgz", ".tar", ".mtx"};
    char *label = g_path_get_basename(path);
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
        if (g_str_has_suffix(label, endings[i]) && !same(label, endings[i]))
            label[strlen(label) - strlen(endings[i])] = '\0';
    return label;
}

static bool add_file(const char *path, const InputPlace *place, GPtrArray *inputs, GError **error) {
    if (!g_utf8_validate(path, -1, NULL))
        return fail(error, "the name of %s is not UTF-8; rename it", path);
    input_add(inputs, relative_path(place->folder, path), label_of(path))->path = g_strdup(path);
    return true;
}

static bool find_files(const char *text, const InputPlace *place, GPtrArray *inputs,
                       GError **error) {
    g_autofree char *path = resolve_path(place->folder, text);
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return fail(error, "%s is a folder; for the matrices in it, write \"%s%s*.mtx\"", path,
                    text, g_str_has_suffix(text, "/") ? "" : "/");
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return add_file(path, place, inputs, error);

    /* Only what the user wrote is a pattern, not the config's folder. */
    g_autoptr(GRegex) special = g_regex_new("[][*?{}\\\\]", G_REGEX_RAW, 0, NULL);
    g_autofree char *folder = g_regex_replace(special, place->folder, -1, 0, "\\\\\\0", 0, NULL);
    g_autofree char *pattern = resolve_path(folder, text);
    glob_t found = {0};
    glob(pattern, GLOB_BRACE | GLOB_MARK, NULL, &found);
    guint before = inputs->len;
    bool added = true;
    for (size_t i = 0; added && i < found.gl_pathc; i++)
        if (!g_str_has_suffix(found.gl_pathv[i], "/"))
            added = add_file(found.gl_pathv[i], place, inputs, error);
    globfree(&found);
    if (!added || inputs->len > before)
        return added;
    g_autofree char *searched = g_path_get_dirname(path);
    return fail(error, "no file matches \"%s\" in %s%s", text, searched,
                find_named(generators, "", text, NULL) ? "; for the generator, put gen: before it"
                : strchr(text, '\\')                   ? "; separate folders with /"
                : g_file_test(searched, G_FILE_TEST_IS_DIR) || strpbrk(searched, "*?[{")
                    ? ""
                    : ", which does not exist; paths are relative to the config file");
}

bool spmv_find_inputs(const json_t *value, const InputPlace *place, GPtrArray *inputs,
                      GError **error) {
    const char *text = json_string_value(value);
    if (!text)
        return add_collected(collection_select(value, place->collection_url, place->folder, error),
                             place, inputs);
    if (g_ascii_strncasecmp(text, GENERATED, strlen(GENERATED)) == 0)
        return find_generated(text + strlen(GENERATED), inputs, error);
    if (g_ascii_strncasecmp(text, COLLECTED, strlen(COLLECTED)) == 0)
        return add_collected(
            collection_find(text + strlen(COLLECTED), place->collection_url, error), place, inputs);
    return find_files(text, place, inputs, error);
}

void spmv_list_inputs(GString *text) {
    g_string_append(text, "  Generators\n");
    for (const Generator *generator = generators; generator->name; generator++)
        g_string_append_printf(text, "    " GENERATED "%-17s %s\n", generator->name,
                               generator->summary);
}

static const Generator *generator_of(const char *id) {
    return find_named(generators, "generator", id + strlen(GENERATED), NULL);
}

Cost spmv_estimate(Input *input, const char *const *values, const Precision *precision) {
    int64_t size = values[AXIS_SIZE] ? g_ascii_strtoll(values[AXIS_SIZE], NULL, 10) : 0;
    double *hint = input->hint;
    MatrixShape shape = {hint[HINT_ROWS], hint[HINT_COLS], hint[HINT_NNZ]};
    if (!input->path)
        shape = (MatrixShape){(double)size, (double)size,
                              (double)size * generator_of(input->id)->row_length};
    else if (!input->url && shape.rows == 0) {
        matrix_read_shape(input->path, &shape);
        hint[HINT_ROWS] = MAX(shape.rows, 1);
        hint[HINT_COLS] = shape.cols;
        hint[HINT_NNZ] = shape.nnz;
    }
    if (shape.nnz > MATRIX_LIMIT) /* it will be skipped */
        return (Cost){0};
    double bytes = spmv_bytes(shape.rows, shape.cols, shape.nnz, precision);
    return (Cost){.bytes = bytes,
                  .device_memory = bytes,
                  .kernel_memory = bytes,
                  .host_memory = 12 * shape.nnz + 48 * shape.rows,
                  .load_seconds = shape.nnz * (input->path ? 5e-8 : 1e-8)};
}

Matrix *spmv_load_matrix(const Request *request, GError **error) {
    if (*request->path)
        return matrix_read(request->path, request->id, error);
    return matrix_generate(generator_of(request->id), (int32_t)request->size, request->seed, error);
}

typedef struct {
    double parts[2];
} Element;

static GArray *read_plain_vector(const char *text, const char *name, GError **error) {
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(Element));
    for (int line = 1; *text;) {
        size_t length = strcspn(text, *text == '#' ? "\n" : " \t\r\n");
        g_autofree char *word = g_strndup(text, length);
        Element value = {0};
        if (length && *text != '#') {
            if (!parse_number(word, value.parts, error)) {
                g_prefix_error(error, "%s:%d: ", name, line);
                return NULL;
            }
            g_array_append_val(values, value);
        }
        line += *text == '\n';
        text += MAX(length, 1);
    }
    return g_steal_pointer(&values);
}

static GArray *read_market_vector(const char *path, const char *name, GError **error) {
    g_autoptr(Matrix) matrix = matrix_read(path, name, error);
    if (!matrix)
        return NULL;
    if (MIN(matrix->rows, matrix->cols) != 1) {
        error_set(error, ERROR_FAILED, "%s: x must be one row or column, and this is %d by %d",
                  name, matrix->rows, matrix->cols);
        return NULL;
    }
    GArray *values = g_array_set_size(g_array_new(false, true, sizeof(Element)),
                                      MAX(matrix->rows, matrix->cols));
    for (int32_t row = 0; row < matrix->rows; row++)
        for (int32_t i = matrix->row_start[row]; i < matrix->row_start[row + 1]; i++)
            g_array_index(values, Element, row + matrix->columns[i]) =
                (Element){{matrix_value(matrix, i), matrix_imaginary(matrix, i)}};
    return values;
}

double *spmv_read_vector(const char *path, int32_t length, size_t parts, GError **error) {
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *contents = NULL;
    if (!g_file_get_contents(path, &contents, NULL, error))
        return NULL;
    const char *text = without_bom(contents);
    bool plain = strchr("0123456789+-.#", text[strspn(text, " \t\r\n")]) != NULL;
    g_autoptr(GArray) values =
        plain ? read_plain_vector(text, name, error) : read_market_vector(path, name, error);
    if (!values)
        return NULL;
    if (values->len != (guint)length) {
        error_set(error, ERROR_SKIPPED, "%s has %s, and the matrix has %s", name,
                  text_count(values->len, "value").text, text_count(length, "column").text);
        return NULL;
    }
    auto_pages double *vector = pages_allocate(length * parts * sizeof *vector, error);
    for (int32_t i = 0; vector && i < length; i++) {
        const Element *element = &g_array_index(values, Element, i);
        if (parts == 1 && element->parts[1] != 0) {
            error_set(error, ERROR_SKIPPED, "%s is complex, and the precision is real", name);
            return NULL;
        }
        memcpy(&vector[i * parts], element, parts * sizeof *vector);
    }
    return g_steal_pointer(&vector);
}
