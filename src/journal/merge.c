#include "journal/merge.h"

#include "base/digest.h"
#include "base/files.h"

#include <errno.h>
#include <glib/gstdio.h>

static int64_t size_of(const char *path) {
    GStatBuf file;
    return g_stat(path, &file) == 0 ? file.st_size : -1;
}

/* Logs only grow, and a plan never changes, so the longer of two with one name has all. */
static bool copy_if_longer(const char *from, const char *to, GError **error) {
    return size_of(from) <= size_of(to) || copy_file(from, to, error);
}

static bool set_aside(const char *inside, const char *path, GError **error) {
    g_autofree char *folder = g_build_filename(inside, "replaced", NULL);
    g_autofree char *to = g_build_filename(folder, strrchr(path, '/'), NULL);
    return make_folder(folder, error) &&
           (g_rename(path, to) == 0 || fail(error, "cannot move %s: %s", path, g_strerror(errno)));
}

bool journal_copy_into(const Journal *journal, const char *folder, GError **error) {
    g_autofree char *inside = g_build_filename(folder, "journal", NULL);
    g_autoptr(GPtrArray) present = list_folder(inside, "log-*.jsonl");
    FOR_EACH(const char, path, present)
        if (!journal_origin_mark(path))
            return true;
    /* An origin is known by its oldest log, wherever its folder has been moved. */
    g_autoptr(GHashTable) marks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) copies = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH(const Session, session, journal->sessions) {
        const char *name = strrchr(session->log, '/') + 1,
                   *plan = member_text(session->record, "plan");
        if (!g_hash_table_contains(marks, session->origin))
            g_hash_table_insert(marks, (char *)session->origin,
                                g_strndup(digest_format("%s", name).text, 8));
        char *log = journal_origin_mark(name)
                        ? g_build_filename(inside, name, NULL)
                        : g_strdup_printf("%s/%.*s@%s.jsonl", inside,
                                          (int)(strlen(name) - strlen(".jsonl")), name,
                                          (char *)g_hash_table_lookup(marks, session->origin));
        g_autofree char *plan_from = journal_plan_path(session->folder, plan);
        g_autofree char *plan_to = journal_plan_path(folder, plan);
        g_hash_table_add(copies, log);
        if (!copy_if_longer(plan_from, plan_to, error) || !copy_if_longer(session->log, log, error))
            return false;
    }
    FOR_EACH(const char, path, present)
        if (!g_hash_table_contains(copies, path) && !set_aside(inside, path, error))
            return false;
    return true;
}
