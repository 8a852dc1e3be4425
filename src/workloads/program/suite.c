#include "workloads/program/suite.h"

#include "base/files.h"
#include "base/frozen.h"
#include "base/text.h"

enum { MOST_FILES = 1000, LARGEST_FILE = 16 << 20 };

static char *read_source(const char *path, GError **error) {
    g_autofree char *read = frozen_path(path);
    char *text = NULL;
    if (!g_file_test(read, G_FILE_TEST_IS_REGULAR))
        error_set(error, ERROR_USAGE, "there is no file %s", path);
    else if (file_bytes(read) > LARGEST_FILE)
        error_set(error, ERROR_USAGE, "%s is larger than a source file may be, which is %s", path,
                  text_bytes(LARGEST_FILE).text);
    else
        g_file_get_contents(read, &text, NULL, error);
    return text;
}

static char *beside(const char *file, const char *name) {
    g_autofree char *folder = g_path_get_dirname(file);
    return g_canonicalize_filename(name, folder);
}

/* The relative names that a text includes. */
static GPtrArray *suite_includes(const char *text) {
    return text_matches("^[^\\w\\n#]*#[ \\t]*include[ \\t]*[\"<]([^/\">\\n][^\">\\n]*)[\">]", text);
}

bool suite_gather(json_t *files, const char *place, const char *path, GError **error) {
    g_autofree char *text = read_source(path, error);
    if (!text)
        return false;
    if (json_object_size(files) >= MOST_FILES)
        return fail_as(error, ERROR_USAGE, "a program may have at most %d source files",
                       MOST_FILES);
    json_object_set_new_nocheck(
        files, place,
        json_pack("{so so}", "path", json_string_nocheck(path), "text", json_string_nocheck(text)));
    g_autoptr(GPtrArray) names = suite_includes(text);
    g_autofree char *rooted = g_strconcat("/root/", place, NULL);
    FOR_EACH(const char, name, names) {
        g_autofree char *header = beside(path, name);
        g_autofree char *read = frozen_path(header);
        g_autofree char *there = beside(rooted, name);
        const char *its_place = starts_with(there, "/root/") ? there + strlen("/root/") : NULL;
        if (its_place && !json_object_get(files, its_place) &&
            g_file_test(read, G_FILE_TEST_IS_REGULAR) &&
            !suite_gather(files, its_place, header, error))
            return false;
    }
    return true;
}

/* The text of all gathered files. */
static char *suite_join(const json_t *files) {
    GString *text = g_string_new(NULL);
    const char *place;
    json_t *file;
    json_object_foreach((json_t *)files, place, file)
        g_string_append_printf(text, "\n/* %s */\n%s", place, member_text(file, "text"));
    return g_string_free(text, false);
}

/* A program whose own type is an integer keeps it. */
static const char *typing_of(const char *text) {
    if (g_regex_match_simple("^\\s*#\\s*define\\s+DATA_TYPE_IS_INT\\b", text,
                             G_REGEX_MULTILINE | G_REGEX_RAW, 0))
        return NULL;
    if (strstr(text, "DATA_TYPE_IS_FLOAT") && strstr(text, "DATA_TYPE_IS_DOUBLE"))
        return TYPING_BY_NAME;
    const bool has_default_type = g_regex_match_simple(
        "#\\s*ifndef\\s+DATA_TYPE\\s+#\\s*define\\s+DATA_TYPE\\s+(double|float)\\b", text,
        G_REGEX_RAW, 0);
    return has_default_type ? TYPING_BY_TYPE : NULL;
}

/* A dataset that the text defines whichever is asked for, or NULL. A default is defined under a
 * condition that names the others. */
static char *fixed_dataset_in(const char *text) {
    g_autoptr(GPtrArray) directives = text_matches("^[ \\t]*#[ \\t]*((?:.*\\\\\\r?\\n)*.*)$", text);
    int depth = 0, asking_depth = 0; /* of the outermost open condition on a dataset */
    FOR_EACH(const char, directive, directives) {
        if (starts_with(directive, "if"))
            depth++;
        if (!asking_depth && (starts_with(directive, "if") || starts_with(directive, "elif")) &&
            (strstr(directive, "_DATASET") ||
             g_regex_match_simple("^if\\s+0\\b", directive, G_REGEX_RAW, 0)))
            asking_depth = depth;
        if (starts_with(directive, "endif") && depth-- == asking_depth)
            asking_depth = 0;
        g_autoptr(GPtrArray) defined = text_matches("^define\\s+(\\w+)_DATASET\\b", directive);
        if (defined->len && !asking_depth)
            return g_strdup(defined->pdata[0]);
    }
    return NULL;
}

static bool add_program(const char *suite, const char *place, const char *name, bool unique,
                        GPtrArray *inputs, GError **error) {
    g_autofree char *path = g_build_filename(suite, place, NULL);
    g_autoptr(json_t) files = json_object();
    if (!suite_gather(files, place, path, error))
        return fail_within(error, "the suite lists %s, but ", place);
    g_autofree char *text = suite_join(files);
    g_autoptr(GPtrArray) names =
        text_matches("^\\s*#\\s*(?:ifdef\\s|(?:el)?if\\s*defined)[\\s(]*(\\w+)_DATASET\\b", text);
    json_t *datasets = json_object();
    FOR_EACH(const char, dataset, names)
        json_object_set_new(datasets, dataset, json_true());
    g_autofree char *fixed = fixed_dataset_in(text);
    Input *input = input_add(inputs, g_strdup(place), g_strdup(unique ? name : place));
    input->details = json_pack("{so ss so ss*}", "suite", json_string_nocheck(suite), "program",
                               name, "datasets", datasets, "typing", typing_of(text));
    put_text(input->details, "fixed_dataset", fixed);
    if (!typing_of(text))
        input->note = "it has its own type in every precision";
    return true;
}

/* The sources that a suite lists. Their names reach a shell by way of nvcc, so they must be plain.
 */
static GPtrArray *read_list(const char *suite, GError **error) {
    g_autofree char *path = g_build_filename(suite, SUITE_LIST, NULL);
    g_autofree char *text = read_source(path, error);
    if (!text) {
        g_prefix_error(error, "suite must be a folder in PolyBench/C's layout, but ");
        return NULL;
    }
    g_auto(GStrv) lines = g_strsplit(without_bom(text), "\n", -1);
    g_autoptr(GPtrArray) places = g_ptr_array_new_with_free_func(g_free);
    for (int i = 0; lines[i]; i++) {
        const char *line = g_strdelimit(g_strstrip(lines[i]), "\\", '/');
        if (starts_with(line, "./"))
            line += strlen("./");
        if (!*line || *line == '#' ||
            g_ptr_array_find_with_equal_func(places, line, g_str_equal, NULL))
            continue;
        if (!g_regex_match_simple("^(\\w[\\w.+-]*/)*\\w[\\w.+-]*\\.c$", line, G_REGEX_RAW, 0)) {
            error_set(error, ERROR_USAGE,
                      "%s:%d: each line is a .c file in the suite, with only letters, digits and "
                      "_ . + - in its names",
                      path, i + 1);
            return NULL;
        }
        g_ptr_array_add(places, g_strdup(line));
    }
    if (places->len)
        return g_steal_pointer(&places);
    error_set(error, ERROR_USAGE, "%s lists no program", path);
    return NULL;
}

bool suite_find_programs(const json_t *pattern, const InputPlace *place, GPtrArray *inputs,
                         GError **error) {
    const char *given = member_text(place->options, "suite"),
               *wanted = json_is_string(pattern) ? json_string_value(pattern) : "{}";
    g_autofree char *suite =
        *given ? resolve_path(place->folder, given) : installed_path("share/ksweep/data/suite");
    g_autoptr(GPtrArray) sources = read_list(suite, error);
    if (!sources)
        return false;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) repeated = g_hash_table_new(NULL, NULL);
    FOR_EACH(const char, source, sources) {
        g_autofree char *stem = file_stem(source);
        char *name = (char *)intern(stem);
        g_ptr_array_add(names, name);
        if (!g_hash_table_add(seen, name))
            g_hash_table_add(repeated, name);
    }
    guint before = inputs->len;
    for (guint i = 0; i < sources->len; i++) {
        const char *source = sources->pdata[i], *name = names->pdata[i];
        const bool is_wanted = name_matches(wanted, name) || name_matches(wanted, source);
        const bool is_unique = !g_hash_table_contains(repeated, name);
        if (is_wanted && !add_program(suite, source, name, is_unique, inputs, error))
            return false;
    }
    return inputs->len > before || fail_unknown(error, "program", wanted, names);
}
