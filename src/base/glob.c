#include "base/glob.h"

#include "base/files.h"

#include <glob.h>

static char *escaped(const char *path) {
    g_autoptr(GRegex) special = g_regex_new("[][*?{}\\\\]", G_REGEX_RAW, 0, NULL);
    return g_regex_replace(special, path, -1, 0, "\\\\\\0", 0, NULL);
}

/* Folders end in a slash. */
static GPtrArray *matches_of(const char *pattern) {
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    glob_t found = {0};
    glob(pattern, GLOB_BRACE | GLOB_MARK, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        g_ptr_array_add(paths, g_strdup(found.gl_pathv[i]));
    globfree(&found);
    return paths;
}

static void add_matches(const char *pattern, GHashTable *files);

static void add_matches_below(const char *folder, const char *rest, GHashTable *files) {
    g_autofree char *literal = escaped(folder);
    g_autofree char *here = g_build_filename(literal, rest, NULL);
    add_matches(here, files);
    g_autoptr(GPtrArray) inside = list_folder(folder, "*");
    FOR_EACH(const char, path, inside)
        if (strrchr(path, '/')[1] != '.' && is_real_folder(path))
            add_matches_below(path, rest, files);
}

static void add_matches(const char *pattern, GHashTable *files) {
    const char *stars = strstr(pattern, "/**");
    if (!stars) {
        g_autoptr(GPtrArray) paths = matches_of(pattern);
        FOR_EACH(const char, path, paths)
            if (!g_str_has_suffix(path, "/"))
                g_hash_table_add(files, (char *)intern(path));
        return;
    }
    stars++;
    const char *after = stars + strspn(stars, "*");
    /* Where the name goes on, the last star is that name's. */
    const char *rest = *after == '/' ? after + 1 : after - 1;
    g_autofree char *start = g_strndup(pattern, stars - pattern);
    g_autoptr(GPtrArray) folders = matches_of(start);
    FOR_EACH(const char, folder, folders)
        if (g_str_has_suffix(folder, "/"))
            add_matches_below(folder, rest, files);
}

GPtrArray *glob_files(const char *folder, const char *pattern) {
    g_autofree char *literal = escaped(folder);
    g_autofree char *absolute = resolve_path(literal, pattern);
    g_autoptr(GHashTable) files = g_hash_table_new(g_str_hash, g_str_equal);
    add_matches(absolute, files);
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GList) keys = g_hash_table_get_keys(files);
    for (const GList *key = keys; key; key = key->next)
        g_ptr_array_add(paths, g_strdup(key->data));
    g_ptr_array_sort(paths, compare_texts);
    return paths;
}
