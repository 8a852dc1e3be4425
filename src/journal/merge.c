#include "journal/merge.h"

#include "base/digest.h"
#include "base/files.h"
#include "journal/sources.h"

#include <errno.h>
#include <glib/gstdio.h>

/* Logs only grow, and a plan never changes, so the longer of two with one name has all. */
static bool copy_if_longer(const char *from, const char *to, GError **error) {
    return file_bytes(from) <= file_bytes(to) || copy_file(from, to, error);
}

static bool set_aside(const char *inside, const char *path, GError **error) {
    g_autofree char *folder = g_build_filename(inside, "replaced", NULL);
    return move_or_remove(path, folder) ||
           fail(error, "cannot move %s: %s", path, g_strerror(errno));
}

static bool is_same_folder(const char *a, const char *b) {
    GStatBuf first, second;
    return g_stat(a, &first) == 0 && g_stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

/* The files that rows name in their `saved` column, and the sources. */
static bool copy_saved_files(const char *from, const char *to, GError **error) {
    static const char *const names[] = {"outputs", "kept", "journal/sources"};
    if (!sources_make_folder(to, error))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *source = g_build_filename(from, names[i], NULL);
        g_autofree char *copy = g_build_filename(to, names[i], NULL);
        if (!g_file_test(source, G_FILE_TEST_IS_SYMLINK) && !copy_folder(source, copy, error))
            return false;
    }
    return true;
}

/* Whether it has runs of its own that are no part of this journal. */
static bool belongs_to_another_sweep(const Journal *journal, const char *folder,
                                     const GPtrArray *logs) {
    FOR_EACH(const Session, session, journal->sessions)
        if (is_same_folder(session->folder, folder))
            return false;
    FOR_EACH(const char, path, logs)
        if (!journal_origin_mark(path))
            return true;
    return false;
}

/* A copy has the mark of its origin in its name. An origin is known by its oldest log, wherever its
 * folder has been moved. `marks` has those of the sessions so far. */
static char *path_of_copy(const Session *session, const char *inside, GHashTable *marks) {
    enum { MARK_LENGTH = 8 };
    const char *name = strrchr(session->log, '/') + 1;
    if (!g_hash_table_contains(marks, session->origin))
        g_hash_table_insert(marks, (char *)session->origin,
                            g_strndup(digest_format("%s", name).text, MARK_LENGTH));
    if (journal_origin_mark(name))
        return g_build_filename(inside, name, NULL);
    const int stem_length = (int)(strlen(name) - strlen(".jsonl"));
    const char *mark = g_hash_table_lookup(marks, session->origin);
    return g_strdup_printf("%s/%.*s@%s.jsonl", inside, stem_length, name, mark);
}

bool journal_copy_into(const Journal *journal, const char *folder, GError **error) {
    g_autofree char *inside = g_build_filename(folder, "journal", NULL);
    g_autoptr(GPtrArray) present = list_folder(inside, "log-*.jsonl");
    if (belongs_to_another_sweep(journal, folder, present))
        return true;
    const Session *newest_own = NULL;
    g_autoptr(GHashTable) sources = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) marks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) copies = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH(const Session, session, journal->sessions) {
        const char *name = strrchr(session->log, '/') + 1,
                   *plan = member_text(session->record, "plan");
        if (is_same_folder(session->folder, folder)) {
            g_hash_table_add(copies, g_build_filename(inside, name, NULL));
            if (!journal_origin_mark(name))
                newest_own = session;
            continue;
        }
        if (g_hash_table_add(sources, (char *)session->folder) &&
            !copy_saved_files(session->folder, folder, error))
            return false;
        char *log = path_of_copy(session, inside, marks);
        g_autofree char *plan_from = journal_plan_path(session->folder, plan);
        g_autofree char *plan_to = journal_plan_path(folder, plan);
        g_hash_table_add(copies, log);
        if (!copy_if_longer(plan_from, plan_to, error) || !copy_if_longer(session->log, log, error))
            return false;
    }
    FOR_EACH(const char, path, present)
        if (journal_origin_mark(path) && !g_hash_table_contains(copies, path) &&
            !set_aside(inside, path, error))
            return false;
    g_autofree char *mark =
        newest_own && g_hash_table_size(sources) ? journal_merge_mark_path(newest_own) : NULL;
    return !mark || write_file(mark, "", 0, error);
}
