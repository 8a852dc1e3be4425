#include "workloads/matrices.h"

#include "base/files.h"
#include "base/glob.h"
#include "base/resources.h"
#include "base/text.h"
#include "matrix/collection.h"
#include "matrix/generate.h"
#include "matrix/ordering.h"

#define GENERATED "gen:"
#define COLLECTED "suitesparse:"

const ksweep_parameter matrix_size_parameter = {
    "size", .help = "rows of each generated matrix; for gen:cover, columns", .least = 1,
    .most = MATRIX_LIMIT, .key = "sizes"};

const ksweep_parameter matrix_ordering_parameter = {"ordering", NO_ORDERING,
                                                    "how the rows and columns are renumbered",
                                                    .choices = ORDERINGS, .key = "orderings"};

const ksweep_metric_kind matrix_metrics[] = {
    {"nnz", "Entries"},
    {"rows", "Rows"},
    {"cols", "Columns"},
    {"row_length_mean", "Mean row length"},
    {"row_length_max", "Longest row"},
    {"row_length_cv", "Row lengths' deviation over their mean"},
    {"bandwidth", "Bandwidth"},
    {"symmetry", "Symmetry of the pattern"},
    {"group", "Group"},
    {"kind", "Kind"},
    {"reorder_s", "Time to reorder (s)"},
    {0}};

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
        input->shape = matrix->shape;
    }
    g_ptr_array_unref(chosen);
    return true;
}

static char *label_of(const char *path) {
    static const char *const endings[] = {".gz",  ".xz",  ".zst", ".bz2",  ".tgz",
                                          ".tar", ".zip", ".mtx", ".smtx", ".edges"};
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

/* For a pattern that has matched nothing in the folder `searched`. */
static const char *hint_for(const char *pattern, const char *searched) {
    if (find_named(generators, "", pattern, NULL))
        return "; for the generator, put gen: before it";
    if (strchr(pattern, '\\'))
        return "; separate folders with /";
    if (g_file_test(searched, G_FILE_TEST_IS_DIR) || strpbrk(searched, "*?[{"))
        return "";
    return ", which does not exist; paths are relative to the config file";
}

static bool find_files(const char *text, const InputPlace *place, GPtrArray *inputs,
                       GError **error) {
    g_autofree char *path = resolve_path(place->folder, text);
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return fail(error, "%s is a folder; for the matrices in it, write \"%s%s*.mtx\"", path,
                    text, g_str_has_suffix(text, "/") ? "" : "/");
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return add_file(path, place, inputs, error);

    g_autoptr(GPtrArray) found = glob_files(place->folder, text);
    FOR_EACH(const char, file, found)
        if (!add_file(file, place, inputs, error))
            return false;
    if (found->len)
        return true;
    g_autofree char *searched = g_path_get_dirname(path);
    return fail(error, "no file matches \"%s\" in %s%s", text, searched, hint_for(text, searched));
}

static bool find_matrices(const json_t *value, const InputPlace *place, GPtrArray *inputs,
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

static void list_generators(GString *text) {
    g_string_append(text, "  Generators\n");
    for (const Generator *generator = generators; generator->name; generator++)
        g_string_append_printf(text, "    " GENERATED "%-17s %s\n", generator->name,
                               generator->summary);
}

static const Generator *generator_of(const char *id) {
    return find_named(generators, "generator", id + strlen(GENERATED), NULL);
}

MatrixShape matrix_input_shape(Input *input, const char *const *values) {
    if (!input->path) {
        double size = g_ascii_strtod(values[AXIS_SIZE], NULL);
        return (MatrixShape){size, size, size * generator_of(input->id)->row_length};
    }
    if (!input->url && input->shape.rows == 0) {
        g_autoptr(GError) error = NULL;
        if (!matrix_read_shape(input->path, input->id, &input->shape, &error) &&
            !error_is(error, ERROR_SKIPPED))
            input->problem = intern(error->message);
        input->shape.rows = MAX(input->shape.rows, 1);
    }
    return input->shape;
}

double matrix_product_bytes(MatrixShape shape, const Precision *precision) {
    double value = (double)precision->bytes, index = sizeof(int32_t);
    double vectors = (shape.rows + MIN(shape.cols, shape.nnz)) * value;
    return shape.nnz * (value + index) + (shape.rows + 1) * index + vectors;
}

static double load_seconds_an_entry(const Input *input) {
    const bool is_plain_pattern = !input->path && !generator_of(input->id)->model;
    return is_plain_pattern ? 1e-8 : 5e-8;
}

Cost matrix_input_cost(Input *input, const char *const *values, const Precision *precision) {
    MatrixShape shape = matrix_input_shape(input, values);
    if (shape.nnz > MATRIX_LIMIT) /* it will be skipped */
        return (Cost){0};
    double bytes = matrix_product_bytes(shape, precision);
    return (Cost){.bytes = bytes,
                  .device_memory = bytes,
                  .kernel_memory = bytes,
                  .host_memory = 12 * shape.nnz + 48 * shape.rows,
                  .load_seconds = shape.nnz * load_seconds_an_entry(input)};
}

void matrices_plan(Planning *planning) {
    planning->input_key = "matrices";
    planning->input_help =
        "files or patterns, \"suitesparse:Group/Name\", a selection from it, or \"gen:NAME\"";
    planning->find_inputs = find_matrices;
    planning->list_inputs = list_generators;
    if (!planning->estimate)
        planning->estimate = matrix_input_cost;
}

LoadedMatrix *matrix_input_load(const char *id, const char *path, int64_t size, uint64_t seed,
                                GError **error) {
    Matrix *matrix = *path ? matrix_read(path, id, error)
                           : matrix_generate(generator_of(id), (int32_t)size, seed, error);
    if (!matrix)
        return NULL;
    if (!*path) {
        matrix->group = "generated";
        matrix->kind = generator_of(id)->name;
    }
    LoadedMatrix *loaded = g_new(LoadedMatrix, 1);
    *loaded = (LoadedMatrix){.matrix = matrix,
                             .original = matrix,
                             .summary = matrix_summarise(matrix),
                             .pattern = matrix_pattern(matrix),
                             .reorder_seconds = NAN};
    return loaded;
}

static void drop_reordered(LoadedMatrix *loaded) {
    if (loaded->matrix != loaded->original)
        matrix_free(loaded->matrix);
    loaded->matrix = loaded->original;
    loaded->reorder_seconds = NAN;
}

bool matrix_input_reorder(LoadedMatrix *loaded, const char *ordering, uint64_t seed,
                          GError **error) {
    drop_reordered(loaded);
    if (same(ordering, NO_ORDERING) || !loaded->original->rows || !loaded->original->cols)
        return true;
    Matrix *reordered =
        matrix_reordered(loaded->original, ordering, seed, &loaded->reorder_seconds, error);
    if (!reordered)
        return fail_within(error, "reordering it: ");
    loaded->matrix = reordered;
    loaded->reordered_pattern = matrix_pattern(reordered);
    return true;
}

void matrix_input_free(LoadedMatrix *loaded) {
    drop_reordered(loaded);
    matrix_free(loaded->original);
    pages_free(loaded->ones);
    g_free(loaded);
}

json_t *matrix_input_labels(const LoadedMatrix *loaded) {
    return json_pack("{ss* ss*}", "group", loaded->original->group, "kind", loaded->original->kind);
}

void matrix_input_report(const LoadedMatrix *loaded, Metrics *facts) {
    const MatrixSummary *summary = &loaded->summary;
    const MatrixPattern *pattern =
        loaded->matrix == loaded->original ? &loaded->pattern : &loaded->reordered_pattern;
    metrics_set(facts, "row_length_mean", "", summary->row_mean);
    metrics_set(facts, "row_length_max", "", summary->longest_row);
    metrics_set(facts, "row_length_cv", "", summary->row_deviation / summary->row_mean);
    metrics_set(facts, "bandwidth", "", pattern->bandwidth);
    metrics_set(facts, "symmetry", "", pattern->symmetry);
    metrics_set(facts, "nnz", "", loaded->matrix->nnz);
    metrics_set(facts, "rows", "", loaded->matrix->rows);
    metrics_set(facts, "cols", "", loaded->matrix->cols);
    metrics_set(facts, "reorder_s", "", loaded->reorder_seconds);
}

static bool check_suitable(const LoadedMatrix *loaded, const Precision *precision, GError **error) {
    if (!loaded->matrix->rows || !loaded->matrix->cols)
        return fail_as(error, ERROR_SKIPPED, "the matrix has no rows or no columns");
    if (loaded->matrix->parts > (int)precision->parts)
        return fail_as(error, ERROR_SKIPPED,
                       "the matrix is complex, and %s is real; c32 and c64 take it",
                       precision->name);
    if (!loaded->summary.finite)
        return fail_as(error, ERROR_SKIPPED,
                       "the matrix holds infinity or NaN, so no result can be checked");
    if (loaded->summary.largest > precision->largest)
        return fail_as(error, ERROR_SKIPPED, "the matrix holds %g, which is beyond the range of %s",
                       loaded->summary.largest, precision->name);
    return true;
}

bool matrix_input_view(LoadedMatrix *loaded, const Precision *precision, bool raw,
                       ksweep_matrix *view, GError **error) {
    const Matrix *matrix = loaded->matrix;
    if (!check_suitable(loaded, precision, error))
        return false;
    *view = (ksweep_matrix){.rows = matrix->rows,
                            .cols = matrix->cols,
                            .nnz = matrix->nnz,
                            .row_start = matrix->row_start,
                            .columns = matrix->columns,
                            .values = matrix->values,
                            .parts = matrix->parts,
                            .longest_row = loaded->summary.longest_row,
                            .smallest = loaded->summary.smallest};
    if (raw || matrix->parts)
        return true;
    if (!loaded->ones) {
        if (!(loaded->ones = pages_allocate(matrix->nnz * sizeof(double), error)))
            return false;
        for (int32_t i = 0; i < matrix->nnz; i++)
            loaded->ones[i] = 1;
    }
    view->values = loaded->ones;
    view->parts = 1;
    return true;
}
