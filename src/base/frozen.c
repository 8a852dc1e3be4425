#include "base/frozen.h"

#include "base/digest.h"
#include "base/files.h"
#include "base/text.h"

#include <sys/stat.h>

static const char *root;

char *frozen_make(GPtrArray *paths, GError **error) {
    Digest all = {""}, one;
    g_ptr_array_sort(paths, compare_texts);
    FOR_EACH(const char, path, paths) {
        if (!digest_file(path, &one, error))
            return NULL;
        all = digest_format("%s %s %s", all.text, one.text, path);
    }
    g_autofree char *folder = cache_path("frozen/%.16s", all.text);
    if (!make_folder(folder, error))
        return NULL;
    chmod(folder, 0700); /* the originals may be private */
    FOR_EACH(const char, path, paths) {
        g_autofree char *copy = g_strconcat(folder, path, NULL);
        if (!g_file_test(copy, G_FILE_TEST_EXISTS) && !copy_file(path, copy, error))
            return NULL;
    }
    return g_steal_pointer(&folder);
}

bool frozen_use(const char *folder, GError **error) {
    g_autofree char *absolute = g_canonicalize_filename(folder, NULL);
    root = intern(absolute);
    return g_file_test(root, G_FILE_TEST_IS_DIR) ||
           fail_as(error, ERROR_USAGE,
                   "the frozen sweep %s is not on this machine; set KSWEEP_CACHE to a folder that "
                   "all nodes see, and submit again",
                   root);
}

const char *frozen_folder(void) {
    return root;
}

char *frozen_path(const char *path) {
    if (!root)
        return g_strdup(path);
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *copy = g_strconcat(root, absolute, NULL);
    return g_strdup(g_file_test(copy, G_FILE_TEST_EXISTS) ? copy : path);
}

char *frozen_text(const char *path) {
    g_autofree char *read = frozen_path(path);
    char *text = NULL;
    if (file_check_plain(read, NULL))
        g_file_get_contents(read, &text, NULL, NULL);
    return text;
}
