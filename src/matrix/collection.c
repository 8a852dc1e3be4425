/* The layout is that of the collection's ssget clients: the index is files/ssstats.csv, and a
 * matrix is MM/Group/Name.tar.gz. */
#include "matrix/collection.h"

#include "base/files.h"
#include "base/text.h"
#include "matrix/source.h"

#include <math.h>

#define USUAL_URL "https://sparse.tamu.edu"

enum { MOST_INDEX_BYTES = 16 << 20 };

/* The index's fields, after two lines with its length and date. The last is the number of stored
 * entries, zeros included; the kind before it may hold commas. */
enum {
    GROUP,
    NAME,
    ROWS,
    COLS,
    NONZEROS,
    REAL,
    BINARY,
    MESH,
    POSITIVE_DEFINITE,
    PATTERN_SYMMETRY,
    SYMMETRY,
    KIND,
    ENTRIES,
    FIELDS
};

typedef enum { PATTERNS, RANGE, YES_OR_NO } Test;

typedef struct {
    const char *key;
    int field;
    Test test;
} Criterion;

static const Criterion criteria[] = {
    {"group", GROUP, PATTERNS},
    {"name", NAME, PATTERNS},
    {"kind", KIND, PATTERNS},
    {"rows", ROWS, RANGE},
    {"cols", COLS, RANGE},
    {"nnz", ENTRIES, RANGE},
    {"real", REAL, YES_OR_NO},
    {"binary", BINARY, YES_OR_NO},
    {"symmetric", SYMMETRY, YES_OR_NO},
    {"positive_definite", POSITIVE_DEFINITE, YES_OR_NO},
    {"collection", -1, PATTERNS},
    {"list", -1, PATTERNS},
    {0},
};

static char *url_of(const char *base, const char *path) {
    return g_build_path("/", base ? base : USUAL_URL, path, NULL);
}

char *collection_path(const char *name) {
    return cache_path("suitesparse/%s.tar.gz", name);
}

char *collection_url(const char *base, const char *name) {
    g_autofree char *path = g_strdup_printf("MM/%s.tar.gz", name);
    return url_of(base, path);
}

/* A name becomes part of a path and of a URL. */
static bool is_name(const char *name) {
    return g_regex_match_simple("\\A\\w[\\w.+-]*/\\w[\\w.+-]*\\z", name, G_REGEX_RAW, 0);
}

static void collected_free(CollectedMatrix *matrix) {
    g_free(matrix->name);
    g_free(matrix->digest);
    g_free(matrix);
}

static GPtrArray *new_choice(void) {
    return g_ptr_array_new_with_free_func((GDestroyNotify)collected_free);
}

static CollectedMatrix *choose(GPtrArray *chosen, const char *name, char **fields) {
    CollectedMatrix *matrix = g_new0(CollectedMatrix, 1);
    matrix->name = g_strdup(name);
    if (fields)
        matrix->shape =
            (MatrixShape){g_ascii_strtod(fields[ROWS], NULL), g_ascii_strtod(fields[COLS], NULL),
                          g_ascii_strtod(fields[ENTRIES], NULL)};
    g_ptr_array_add(chosen, matrix);
    return matrix;
}

typedef struct {
    GPtrArray *names;   /* in the index's order */
    GHashTable *fields; /* by name */
} Index;

static void index_line(Index *index, const char *line) {
    char **fields = g_strsplit(line, ",", ENTRIES);
    char *comma = g_strv_length(fields) == ENTRIES ? strrchr(fields[KIND], ',') : NULL;
    char *name = comma ? g_strconcat(fields[GROUP], "/", fields[NAME], NULL) : NULL;
    if (!name || !is_name(name) || g_hash_table_contains(index->fields, name)) {
        g_strfreev(fields);
        g_free(name);
        return;
    }
    *comma = '\0';
    fields = g_renew(char *, fields, FIELDS + 1);
    fields[ENTRIES] = g_strdup(comma + 1);
    fields[FIELDS] = NULL;
    g_ptr_array_add(index->names, name);
    g_hash_table_insert(index->fields, name, fields);
}

/* Its first line is the number of lines after the second. */
static bool verify_index(const char *path, GError **error) {
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, error))
        return false;
    g_autoptr(GPtrArray) lines = text_matches("^(?:[^,\\n]*,){12,}(\\d+)\\s*$", text);
    return lines->len >= g_ascii_strtoull(without_bom(text), NULL, 10) ||
           fail(error, "the index is cut short");
}

static bool verify_bundle(const char *path, GError **error) {
    MatrixShape shape;
    g_autoptr(GError) problem = NULL;
    if (!matrix_read_shape(path, "what came", &shape, &problem) &&
        !error_is(problem, ERROR_SKIPPED))
        return fail(error, "%s", problem->message);
    g_autoptr(Source) source = source_open(path, error);
    return source && source_verify(source, error);
}

/* A bundle may hold right-hand sides, coordinates and more beside its matrix. */
Download collection_download(const char *url, const char *path, MatrixShape shape) {
    const double bytes_an_entry = 1024, of_any = 16 << 20, where_unknown = 1e12;
    double most = of_any + bytes_an_entry * (shape.nnz + shape.rows);
    return (Download){url, path, shape.rows > 0 ? most : where_unknown, verify_bundle};
}

/* Read once, and kept. */
static const Index *load_index(const char *base, GError **error) {
    static Index index;
    if (index.names)
        return &index;
    g_autofree char *path = cache_path("suitesparse/ssstats.csv");
    g_autofree char *url = url_of(base, "files/ssstats.csv");
    g_autofree char *text = NULL;
    const Download wanted = {url, path, MOST_INDEX_BYTES, verify_index};
    if (!download(&wanted, error) || !g_file_get_contents(path, &text, NULL, error))
        return NULL;
    index = (Index){g_ptr_array_new(), g_hash_table_new(g_str_hash, g_str_equal)};
    g_auto(GStrv) lines = g_strsplit_set(text, "\r\n", -1);
    for (char **line = lines; *line; line++)
        index_line(&index, *line);
    if (index.names->len)
        return &index;
    g_clear_pointer(&index.names, g_ptr_array_unref);
    g_hash_table_unref(index.fields);
    error_set(error, ERROR_FAILED,
              "%s is not the collection's index; remove it, and check that %s is", path, url);
    return NULL;
}

GPtrArray *collection_find(const char *name, const char *base, GError **error) {
    g_autoptr(GPtrArray) chosen = new_choice();
    g_autofree char *path = collection_path(name);
    g_autofree char *index_path = cache_path("suitesparse/ssstats.csv");
    bool cached = is_name(name) && g_file_test(path, G_FILE_TEST_EXISTS);
    const Index *index = NULL;
    if ((!cached || g_file_test(index_path, G_FILE_TEST_EXISTS)) &&
        !(index = load_index(base, error)))
        return NULL;
    char **exact = index ? g_hash_table_lookup(index->fields, name) : NULL;
    if (exact || cached) {
        choose(chosen, name, exact);
        return g_steal_pointer(&chosen);
    }
    const bool names_group = strchr(name, '/');
    FOR_EACH(const char, known, index->names)
        if (name_matches(name, names_group ? known : strchr(known, '/') + 1))
            choose(chosen, known, g_hash_table_lookup(index->fields, known));
    if (chosen->len)
        return g_steal_pointer(&chosen);
    error_set_unknown(error, "matrix of the collection", name, index->names);
    return NULL;
}

static bool is_in_range(const char *key, const json_t *range, const char *field, bool *passed,
                        GError **error) {
    int64_t least, most;
    if (json_array_size(range) != 2 || !text_at(range, 0) || !text_at(range, 1))
        return fail(error, "%s needs the least and the most, as in %s = [1e5, 1e7]", key, key);
    if (!parse_count(text_at(range, 0), 0, INT64_MAX, &least, error) ||
        !parse_count(text_at(range, 1), least, INT64_MAX, &most, error))
        return false;
    const double number = g_ascii_strtod(field, NULL);
    *passed = number >= (double)least && number <= (double)most;
    return true;
}

/* Fails where the value is no criterion of its kind. */
static bool passes(const Criterion *criterion, const json_t *value, const char *field, bool *passed,
                   GError **error) {
    if (criterion->test == RANGE)
        return is_in_range(criterion->key, value, field, passed, error);
    if (criterion->test == YES_OR_NO) {
        const char *wanted = json_string_value(value);
        if (!same(wanted, "true") && !same(wanted, "false"))
            return fail(error, "%s must be true or false", criterion->key);
        const bool holds = g_ascii_strtod(field, NULL) == 1;
        *passed = holds == same(wanted, "true");
        return true;
    }
    *passed = false;
    for (size_t i = 0; text_at(value, i); i++)
        *passed |= name_matches(text_at(value, i), field);
    return true;
}

static bool fits(const json_t *selector, char **fields, bool *fit, GError **error) {
    const char *key;
    json_t *value;
    *fit = true;
    json_object_foreach((json_t *)selector, key, value) {
        const Criterion *criterion = find_named(criteria, "key", key, error);
        bool passed = true;
        if (!criterion || (criterion->field >= 0 &&
                           !passes(criterion, value, fields[criterion->field], &passed, error)))
            return false;
        *fit &= passed;
    }
    return true;
}

/* The collection's matrices in a result folder's inputs.csv, with their digests. */
static GHashTable *read_list(const char *path, GError **error) {
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, error))
        return NULL;
    GHashTable *digests = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GRegex) row =
        g_regex_new("suitesparse:([^,\"\\s]+)\"?,?\"?([0-9a-f]{32})?", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(row, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL))
        g_hash_table_insert(digests, g_match_info_fetch(match, 1), g_match_info_fetch(match, 2));
    return digests;
}

static GPtrArray *select_listed(const char *path, const char *base, GError **error) {
    g_autoptr(GHashTable) digests = read_list(path, error);
    if (!digests)
        return NULL;
    GPtrArray *chosen = new_choice();
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(digests), (GCompareFunc)strcmp);
    g_autofree char *index_path = cache_path("suitesparse/ssstats.csv");
    const Index *index =
        g_file_test(index_path, G_FILE_TEST_EXISTS) ? load_index(base, NULL) : NULL;
    for (const GList *name = names; name; name = name->next) {
        const char *digest = g_hash_table_lookup(digests, name->data);
        if (!is_name(name->data))
            continue;
        char **fields = index ? g_hash_table_lookup(index->fields, name->data) : NULL;
        CollectedMatrix *matrix = choose(chosen, name->data, fields);
        if (digest && *digest)
            matrix->digest = g_strdup(digest);
    }
    return chosen;
}

static GPtrArray *select_from_index(const json_t *selector, const char *base, GError **error) {
    const Index *index = load_index(base, error);
    if (!index)
        return NULL;
    g_autoptr(GPtrArray) chosen = new_choice();
    FOR_EACH(const char, name, index->names) {
        char **fields = g_hash_table_lookup(index->fields, name);
        bool fit;
        if (!fits(selector, fields, &fit, error))
            return NULL;
        if (fit)
            choose(chosen, name, fields);
    }
    return g_steal_pointer(&chosen);
}

GPtrArray *collection_select(const json_t *selector, const char *base, const char *folder,
                             GError **error) {
    const char *list = member_text(selector, "list");
    g_autofree char *list_path = resolve_path(folder, list);
    g_autoptr(GPtrArray) chosen = NULL;
    if (g_ascii_strcasecmp(member_text(selector, "collection"), "suitesparse") != 0)
        error_set(error, ERROR_USAGE, "a selection of matrices needs collection = \"suitesparse\"");
    else if (json_object_get(selector, "list") && (!*list || json_object_size(selector) > 2))
        error_set(error, ERROR_USAGE, "list names one file, and takes no other criteria beside it");
    else
        chosen = *list ? select_listed(list_path, base, error)
                       : select_from_index(selector, base, error);
    if (!chosen || chosen->len)
        return g_steal_pointer(&chosen);
    error_set(error, ERROR_USAGE, "no matrix of the collection fits this selection");
    return NULL;
}
