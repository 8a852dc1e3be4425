#include "run/program/named.h"

#include "base/files.h"
#include "base/text.h"
#include "workloads/program/suite.h"

enum { MOST_ENTRIES = 5000 };

static bool has_ending(const char *path, const char *endings) {
    return strrchr(path, '.') &&
           g_regex_match_simple(endings, strrchr(path, '.') + 1, G_REGEX_RAW, 0);
}

static Digest digest_source(const char *path) {
    g_autoptr(json_t) files = json_object();
    suite_gather(files, "up/up/source", path, NULL);
    g_autofree char *text = suite_join(files);
    return digest_bytes(text, strlen(text));
}

/* A result folder keeps copies of headers, and is none of the user's. False where there are too
 * many.
 */
static bool add_headers(const char *folder, GString *text, int *entries) {
    g_autoptr(GPtrArray) paths = list_folder(folder, "*");
    g_autofree char *journal = g_build_filename(folder, "journal", NULL);
    if (g_file_test(journal, G_FILE_TEST_IS_DIR))
        return true;
    FOR_EACH(const char, path, paths) {
        Digest digest;
        if (++*entries > MOST_ENTRIES)
            return false;
        if (has_ending(path, "^(h|hh|hpp|cuh|hu|inc)$") && digest_file(path, &digest, NULL))
            g_string_append_printf(text, "%s %s\n", strrchr(path, '/'), digest.text);
        else if (strrchr(path, '/')[1] != '.' && !g_file_test(path, G_FILE_TEST_IS_SYMLINK) &&
                 g_file_test(path, G_FILE_TEST_IS_DIR) && !add_headers(path, text, entries))
            return false;
    }
    return true;
}

/* Empty for a folder that is too large, and for what is absent. */
static Digest digest_once(const char *path) {
    static GHashTable *known;
    known = known ? known : g_hash_table_new(NULL, NULL);
    const char *text = g_hash_table_lookup(known, intern(path));
    Digest digest = {""};
    g_autoptr(GString) headers = g_string_new(NULL);
    if (text)
        g_strlcpy(digest.text, text, sizeof digest.text);
    else if (g_file_test(path, G_FILE_TEST_IS_DIR) && add_headers(path, headers, &(int){0}))
        digest = digest_bytes(headers->str, headers->len);
    else if (has_ending(path, "^(c|cc|cpp|cu|h|hh|hpp|cuh)$"))
        digest = digest_source(path);
    else if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
        digest_file(path, &digest, NULL);
    g_hash_table_insert(known, (char *)intern(path), (char *)intern(digest.text));
    return digest;
}

Digest named_digest(const char *path, NamedAs as, const char *sources, const char *words) {
    if (as == NAMED_FILE && g_file_test(path, G_FILE_TEST_IS_DIR))
        return (Digest){""};
    if (as != NAMED_LIBRARIES && (as == NAMED_FILE || *digest_once(path).text))
        return digest_once(path);
    g_autoptr(GPtrArray) names =
        as == NAMED_HEADERS ? suite_includes(sources) : text_matches("(?:^|\\s)-l(\\S+)", words);
    Digest all = {""};
    FOR_EACH(const char, name, names)
        for (const char *const *ending = (const char *const[]){".a", ".so", NULL}; *ending;
             ending++) {
            g_autofree char *file = as == NAMED_HEADERS
                                        ? g_build_filename(path, name, NULL)
                                        : g_strconcat(path, "/lib", name, *ending, NULL);
            all = digest_format("%s %s", all.text, digest_once(file).text);
        }
    return all;
}
