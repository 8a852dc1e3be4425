#include "journal/journal.h"

#include "base/files.h"

static void session_free(Session *session) {
    json_decref(session->record);
    json_decref(session->builds);
    g_free(session);
}

static void sweep_free(PlannedSweep *sweep) {
    g_ptr_array_unref(sweep->axes);
    json_decref(sweep->defaults);
    json_decref(sweep->facts);
    g_free(sweep);
}

static void planned_list_free(PlannedList *list) {
    for (size_t i = 0; i < list->count; i++)
        json_decref(list->runs[i].values);
    g_free(list);
}

Journal *journal_new(bool keep_samples) {
    Journal *journal = g_new(Journal, 1);
    *journal = (Journal){
        .keep_samples = keep_samples,
        .sessions = g_ptr_array_new_with_free_func((GDestroyNotify)session_free),
        .cases = g_ptr_array_new(),
        .groups =
            g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref),
        .revisions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref),
        .sweeps = g_ptr_array_new_with_free_func((GDestroyNotify)sweep_free),
        .lists = g_ptr_array_new_with_free_func((GDestroyNotify)planned_list_free),
        .all_cases = g_ptr_array_new_with_free_func(g_free),
        .bookmarks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .planned = g_hash_table_new(g_str_hash, g_str_equal)};
    return journal;
}

void journal_free(Journal *journal) {
    g_ptr_array_unref(journal->sessions);
    g_ptr_array_unref(journal->cases);
    g_hash_table_unref(journal->groups);
    g_hash_table_unref(journal->revisions);
    g_ptr_array_unref(journal->sweeps);
    g_ptr_array_unref(journal->lists);
    g_ptr_array_unref(journal->all_cases);
    g_hash_table_unref(journal->planned);
    g_hash_table_unref(journal->bookmarks);
    g_free(journal);
}

static const char *text_of(GMappedFile *file) {
    return g_mapped_file_get_length(file) ? g_mapped_file_get_contents(file) : "";
}

static bool read_log(Journal *journal, const char *path, const char *folder, GError **error) {
    g_autoptr(GMappedFile) file = map_file(path, error);
    if (!file)
        return false;
    if (!g_hash_table_contains(journal->bookmarks, path))
        g_hash_table_insert(journal->bookmarks, g_strdup(path), g_new0(Bookmark, 1));
    return journal_parse_log(journal, text_of(file), g_mapped_file_get_length(file),
                             g_hash_table_lookup(journal->bookmarks, path), folder, path, error);
}

/* A plan's file is named after its digest. */
static bool read_plan(Journal *journal, const char *path, GError **error) {
    g_autoptr(GMappedFile) file = map_file(path, error);
    if (!file)
        return false;
    const size_t length = g_mapped_file_get_length(file);
    g_autofree char *name =
        g_strdup_printf("/plan-%s.jsonl", digest_bytes(text_of(file), length).text);
    if (!g_str_has_suffix(path, name))
        return fail(error, "%s is damaged or cut short; run the sweep again to write it anew",
                    path);
    return journal_parse_plan(journal, text_of(file), length, path, error);
}

static int oldest_first(const void *a, const void *b) {
    int64_t x = (*(Session *const *)a)->time, y = (*(Session *const *)b)->time;
    return (x > y) - (x < y);
}

bool journal_read_logs(Journal *journal, const char *folder, GError **error) {
    g_autofree char *inside = g_build_filename(folder, "journal", NULL);
    g_autoptr(GPtrArray) logs = list_folder(inside, "log-*.jsonl");
    FOR_EACH(const char, path, logs)
        if (!read_log(journal, path, folder, error))
            return false;
    g_ptr_array_sort(journal->sessions, oldest_first);
    return true;
}

const char *journal_origin_mark(const char *log) {
    const char *name = strrchr(log, '/');
    return strchr(name ? name : log, '@');
}

char *journal_merge_mark_path(const Session *session) {
    return g_strdup_printf("%s/journal/merged-after-%ld", session->folder, session->time);
}

/* A run in a merged folder says from then on what is current there. */
static const Session *session_in_charge(GHashTable *newest, const Session *session) {
    const Session *own = g_hash_table_lookup(newest, session->folder);
    g_autofree char *mark = own ? journal_merge_mark_path(own) : NULL;
    if (own && !g_file_test(mark, G_FILE_TEST_EXISTS))
        return own;
    return g_hash_table_lookup(newest, session->origin);
}

bool journal_read_plans(Journal *journal, GError **error) {
    g_autoptr(GHashTable) newest = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) last_use = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH(Session, session, journal->sessions)
        g_hash_table_insert(newest, (char *)session->origin, session);
    FOR_EACH(Session, session, journal->sessions)
        if (session_in_charge(newest, session) == session)
            g_hash_table_insert(last_use, (char *)member_text(session->record, "plan"), session);
    FOR_EACH(const Session, session, journal->sessions) {
        const char *plan = member_text(session->record, "plan");
        g_autofree char *path = journal_plan_path(session->folder, plan);
        if (g_hash_table_lookup(last_use, plan) == session && !read_plan(journal, path, error))
            return false;
    }
    return true;
}

Journal *journal_open(const char *const *folders, bool keep_samples, GError **error) {
    g_autoptr(Journal) journal = journal_new(keep_samples);
    for (; *folders; folders++) {
        if (!journal_read_logs(journal, *folders, error))
            return NULL;
        bool found = false;
        FOR_EACH(const Session, session, journal->sessions)
            found |= same(session->folder, *folders);
        if (!found) {
            error_set(error, ERROR_USAGE, "%s is not a result folder: it has no journal", *folders);
            return NULL;
        }
    }
    return journal_read_plans(journal, error) ? g_steal_pointer(&journal) : NULL;
}

char *journal_plan_path(const char *folder, const char *digest) {
    g_autofree char *name = g_strdelimit(g_strdup_printf("plan-%s.jsonl", digest), "/", '-');
    return g_build_filename(folder, "journal", name, NULL);
}

GPtrArray *journal_models(const Journal *journal, const char *case_id) {
    GPtrArray *models = g_ptr_array_new();
    const GPtrArray *groups = g_hash_table_lookup(journal->groups, case_id);
    for (guint i = 0; groups && i < groups->len; i++)
        if (!g_ptr_array_find(models, ((Group *)groups->pdata[i])->device_name, NULL))
            g_ptr_array_add(models, (char *)((Group *)groups->pdata[i])->device_name);
    g_ptr_array_sort(models, compare_texts);
    return models;
}

const Revision *journal_revision(const Journal *journal, const char *name, const char *origin) {
    GHashTable *by_name = g_hash_table_lookup(journal->revisions, origin);
    return by_name ? g_hash_table_lookup(by_name, name) : NULL;
}

void journal_revise(Journal *journal, const char *name, Revision revision) {
    const char *const origins[] = {revision.origin, NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(origins); i++) {
        const Revision *known = journal_revision(journal, name, origins[i]);
        if (!g_hash_table_contains(journal->revisions, origins[i]))
            g_hash_table_insert(journal->revisions, (char *)origins[i],
                                g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free));
        if (!known || known->time <= revision.time)
            g_hash_table_insert(g_hash_table_lookup(journal->revisions, origins[i]),
                                (char *)intern(name), g_memdup2(&revision, sizeof revision));
    }
}

char *journal_run_name(const char *case_id, const char *model, const char *label) {
    return g_strconcat(case_id, "/", model, "/", label, NULL);
}

static bool is_newest(const Journal *journal, const char *name, const char *digest,
                      const char *origin) {
    const Revision *revision = journal_revision(journal, name, origin);
    return !revision || same(revision->digest, digest);
}

/* A file's name, or a run's, means something only in its own folder. */
static bool is_newest_there(const Journal *journal, const char *name, const char *digest,
                            const Session *session) {
    return is_newest(journal, name, digest, session->origin) &&
           is_newest(journal, name, digest, session->folder);
}

/* A kernel's name includes its sweep, and so holds across merged folders. */
static bool result_is_current(const Journal *journal, const Result *result) {
    const Group *group = result->group;
    g_autofree char *name = journal_run_name(group->case_id, group->device_name, result->label);
    return is_newest(journal, result->build, result->source, NULL) &&
           is_newest_there(journal, name, result->fingerprint, group->session);
}

/* A run that was timed beside an outdated baseline is outdated with it. */
static bool group_is_current(const Journal *journal, const Group *group) {
    const char *id;
    json_t *digest;
    json_object_foreach(group->files, id, digest)
        if (!is_newest_there(journal, id, json_string_value(digest), group->session))
            return false;
    for (const Result *result = group->results; result < group->results + group->count; result++)
        if (result->baseline && !result_is_current(journal, result))
            return false;
    return true;
}

GHashTable *journal_current(const Journal *journal, const char *case_id, const char *settings,
                            const char *model) {
    GHashTable *current = g_hash_table_new(NULL, NULL);
    const GPtrArray *groups = g_hash_table_lookup(journal->groups, case_id);
    for (guint g = 0; groups && g < groups->len; g++) {
        Group *group = groups->pdata[g];
        if (!same(group->settings, settings) || !same(group->device_name, model) ||
            !group_is_current(journal, group))
            continue;
        for (size_t i = 0; i < group->count; i++) {
            Result *result = &group->results[i];
            if (!result->reference && result_is_current(journal, result))
                g_hash_table_insert(current, (char *)result->label, result);
        }
    }
    return current;
}
