#include "journal/sources.h"

#include "base/digest.h"
#include "base/files.h"
#include "base/frozen.h"
#include "base/text.h"

#include <sys/stat.h>

enum { LARGEST_SOURCE = 64 << 20 };

static char *path_in(const char *folder, const char *name) {
    return g_build_filename(folder, "journal", "sources", name, NULL);
}

bool sources_make_folder(const char *folder, GError **error) {
    g_autofree char *inside = path_in(folder, "");
    if (!make_folder(inside, error))
        return false;
    chmod(inside, 0700); /* the originals may be private */
    return true;
}

static bool keep_one(const char *folder, const char *path, Digest *digest, GError **error) {
    *digest = (Digest){""};
    if (file_bytes(path) > LARGEST_SOURCE)
        return true;
    if (!digest_file(path, digest, error))
        return false;
    g_autofree char *copy = path_in(folder, digest->text);
    return file_bytes(copy) == file_bytes(path) || copy_file(path, copy, error);
}

bool sources_keep(const char *folder, const char *plan, const char *shard, const char *root,
                  const GPtrArray *paths, bool in_doubt, GError **error) {
    g_autoptr(json_t) list = json_pack("{sI sb s{}}", "time", (json_int_t)g_get_real_time(),
                                       "in_doubt", in_doubt, "files");
    g_autofree char *headers = installed_path("include/");
    g_autofree char *layer = installed_path("share/ksweep/python/");
    if (!sources_make_folder(folder, error))
        return false;
    put_text(list, "root", root);
    put_text(list, "home", g_get_home_dir());
    FOR_EACH(const char, path, paths) {
        const bool is_frozen = frozen_folder() && starts_with(path, frozen_folder());
        g_autofree char *original =
            g_canonicalize_filename(is_frozen ? path + strlen(frozen_folder()) : path, NULL);
        g_autofree char *name = relative_path(root, original);
        Digest digest;
        if (starts_with(original, headers) || starts_with(original, layer))
            continue;
        if (!keep_one(folder, path, &digest, error))
            return false;
        json_object_set_new(json_object_get(list, "files"), name, json_string(digest.text));
    }
    g_autofree char *name = g_strdelimit(g_strdup_printf("%s-%s.json", plan, shard), "/", '-');
    g_autofree char *path = path_in(folder, name);
    g_autoptr(GString) text = g_string_new(NULL);
    json_append_line(text, list);
    return write_file(path, text->str, text->len, error);
}

static int oldest_first(const void *a, const void *b) {
    const int64_t x = member_integer(*(json_t *const *)a, "time"),
                  y = member_integer(*(json_t *const *)b, "time");
    return (x > y) - (x < y);
}

json_t *sources_of(const Session *session) {
    g_autofree char *inside = path_in(session->folder, "");
    g_autofree char *pattern = g_strconcat(member_text(session->record, "plan"), "-*.json", NULL);
    g_autoptr(GPtrArray) paths = list_folder(inside, pattern);
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)json_decref);
    FOR_EACH(const char, path, paths) {
        json_t *list = file_check_plain(path, NULL) ? json_load_file(path, 0, NULL) : NULL;
        if (list)
            g_ptr_array_add(lists, list);
    }
    g_ptr_array_sort(lists, oldest_first);
    json_t *all = lists->len ? json_object() : NULL;
    FOR_EACH(json_t, list, lists)
        json_object_update_recursive(all, list);
    return all;
}

char *sources_copy_path(const Session *session, const char *digest) {
    return path_in(session->folder, digest);
}
