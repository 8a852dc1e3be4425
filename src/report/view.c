#include "report/view.h"

#include "base/files.h"
#include "base/text.h"

json_t *view_in_force(const Journal *journal, const char *folder) {
    g_autofree char *path = g_build_filename(folder, VIEW_FILE, NULL);
    g_autoptr(json_t) kept = json_load_file(path, 0, NULL);
    const Session *newest = journal_newest_session(journal);
    return json_incref(member_integer(kept, "after") == newest->time ? kept : newest->record);
}

bool view_keep(const Journal *journal, const char *folder, const json_t *view, GError **error) {
    g_autofree char *path = g_build_filename(folder, VIEW_FILE, NULL);
    g_autoptr(json_t) record = json_copy((json_t *)view);
    g_autoptr(GString) text = g_string_new(NULL);
    json_object_set_new(record, "after", json_integer(journal_newest_session(journal)->time));
    json_append_line(text, record);
    return write_file(path, text->str, text->len, error);
}

static bool is_named(const json_t *patterns, const PlannedRun *run) {
    for (size_t i = 0; text_at(patterns, i); i++)
        if (name_matches(text_at(patterns, i), run->kernel) ||
            name_matches(text_at(patterns, i), run->label))
            return true;
    return false;
}

/* A sweep's own, or else those under "", which are for all. */
static const char *key_for(const json_t *baselines, const PlannedSweep *sweep) {
    return json_object_get(baselines, sweep->name) ? sweep->name : "";
}

/* Where no run of a case is named, it keeps the baseline that it was measured with. */
bool view_set_baselines(const json_t *view, Journal *journal, GError **error) {
    json_t *baselines = json_object_get(view, "baselines"), *patterns;
    g_autoptr(GHashTable) changed = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) used = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH(PlannedList, list, journal->lists) {
        const char *key = key_for(baselines, list->sweep);
        bool any = false;
        patterns = json_object_get(baselines, key);
        for (size_t i = 0; i < list->count; i++)
            any |= is_named(patterns, &list->runs[i]);
        for (size_t i = 0; any && i < list->count; i++)
            list->runs[i].baseline = is_named(patterns, &list->runs[i]);
        if (any) {
            g_hash_table_add(changed, list);
            g_hash_table_add(used, (char *)key);
        }
    }
    FOR_EACH(PlannedCase, c, journal->cases)
        if (g_hash_table_contains(changed, c->list))
            c->against = intern("");
    FOR_EACH(const PlannedSweep, sweep, journal->sweeps) {
        const char *key = key_for(baselines, sweep);
        if ((patterns = json_object_get(baselines, key)) && !g_hash_table_contains(used, key))
            return fail_as(error, ERROR_USAGE,
                           "the baseline \"%s\" has not been measured in the sweep \"%s\"; `ksweep "
                           "run` measures it",
                           text_at(patterns, 0) ? text_at(patterns, 0) : "", sweep->name);
    }
    return true;
}
