/* Turns the journal's lines into the structures of journal.h. */
#include "journal/journal.h"

#include "journal/migrate.h"

#include <math.h>

static const char *name_of(const json_t *object, const char *key) {
    return intern(member_text(object, key));
}

static const char *name_at(const json_t *array, size_t index) {
    const char *text = json_string_value(json_array_get(array, index));
    return intern(text ? text : "");
}

/* Returns whether it makes sense. */
static bool complete_result(Result *result, const Group *group, bool keep_samples) {
    result->group = group;
    result->time_min = NAN;
    for (size_t i = 0; i < result->sample_count; i++)
        result->time_min = fmin(result->time_min, result->samples[i]);
    if (!keep_samples)
        g_clear_pointer(&result->samples, g_free);
    bool has_status = (unsigned)result->status < STATUSES;
    return has_status && (result->status != STATUS_OK || result->time.value > 0);
}

static bool parse_group(Journal *journal, const Session *session, json_t *record) {
    Group *group = g_new(Group, 1);
    migrate_group(record, session->format);
    codec_decode(&group_layout, record, group);
    group->session = session;
    for (size_t i = 0; i < group->count; i++)
        if (!complete_result(&group->results[i], group, journal->keep_samples)) {
            group_free(group);
            return false;
        }
    GPtrArray *groups = g_hash_table_lookup(journal->groups, group->case_id);
    if (!groups) {
        groups = g_ptr_array_new_full(1, (GDestroyNotify)group_free);
        g_hash_table_insert(journal->groups, (char *)group->case_id, groups);
    }
    guint place = groups->len;
    while (place && ((Group *)groups->pdata[place - 1])->time > group->time)
        place--;
    g_ptr_array_insert(groups, (int)place, group);
    return true;
}

/* Moves *text past one line and returns its record, or NULL if it has none. */
static json_t *next_record(const char **text, const char *end) {
    const char *start = *text, *newline = memchr(start, '\n', end - start);
    *text = newline ? newline + 1 : end;
    return newline ? json_loadb(start, newline - start, 0, NULL) : NULL;
}

static bool check_format(const json_t *record, const char *name, GError **error) {
    int64_t format = member_integer(record, "format");
    if (format > JOURNAL_FORMAT)
        return fail_as(error, ERROR_USAGE,
                       "%s has journal format %ld, and this ksweep reads up to %d; use a newer one",
                       name, format, JOURNAL_FORMAT);
    return true;
}

bool journal_parse_log(Journal *journal, const char *text, size_t length, Bookmark *bookmark,
                       const char *folder, const char *name, GError **error) {
    /* A last line with no end is one that is being written, or was when its process died. */
    const char *last = memrchr(text, '\n', length), *end = last ? last + 1 : text;
    for (const char *at = text + MIN(bookmark->offset, length); at < end;
         bookmark->offset = at - text) {
        g_autoptr(json_t) record = next_record(&at, end);
        Session *session = bookmark->session;
        bookmark->line++;
        const char *type = member_text(record, "type");
        bool understood = session != NULL;
        journal->newest = MAX(journal->newest, MIN(member_integer(record, "time"), INT64_MAX / 2));
        if (same(type, "session")) {
            if (!check_format(record, name, error))
                return false;
            session = bookmark->session = g_new(Session, 1);
            g_autofree char *origin = g_strconcat(folder, journal_origin_mark(name), NULL);
            *session = (Session){member_integer(record, "time"),
                                 member_integer(record, "format"),
                                 json_incref(record),
                                 json_object(),
                                 intern(name),
                                 intern(folder),
                                 intern(origin)};
            g_ptr_array_add(journal->sessions, session);
            understood = true;
        } else if (session && same(type, "group"))
            understood = parse_group(journal, session, record);
        else if (session && same(type, "revision"))
            journal_revise(journal, member_text(record, "name"),
                           (Revision){member_integer(record, "time"), name_of(record, "digest"),
                                      name_of(record, "stamp"), session->origin});
        else if (session && same(type, "build"))
            json_object_set(session->builds, member_text(record, "name"), record);
        else
            understood = false;
        if (!understood)
            notice("%s:%zu: this record is damaged, and is passed over", name, bookmark->line);
    }
    return true;
}

static PlannedSweep *parse_sweep(const json_t *record) {
    PlannedSweep *sweep = g_new(PlannedSweep, 1);
    const json_t *axes = json_object_get(record, "axes");
    *sweep = (PlannedSweep){name_of(record, "name"),
                            name_of(record, "workload"),
                            name_of(record, "rate"),
                            name_of(record, "rate_label"),
                            name_of(record, "input_column"),
                            name_of(record, "size_column"),
                            name_of(record, "size_measure"),
                            g_ptr_array_new(),
                            json_incref(json_object_get(record, "defaults")),
                            json_incref(json_object_get(record, "facts"))};
    for (size_t i = 0; i < json_array_size(axes); i++)
        g_ptr_array_add(sweep->axes, (char *)name_at(axes, i));
    return sweep;
}

static PlannedList *parse_run_list(const json_t *record, const PlannedSweep *sweep) {
    const json_t *runs = json_object_get(record, "runs");
    PlannedList *list = g_malloc(sizeof *list + json_array_size(runs) * sizeof(PlannedRun));
    *list = (PlannedList){sweep, name_of(record, "settings"), json_array_size(runs)};
    for (size_t i = 0; i < list->count; i++) {
        const json_t *run = json_array_get(runs, i);
        list->runs[i] = (PlannedRun){name_of(run, "kernel"),
                                     name_of(run, "tuning"),
                                     name_of(run, "run"),
                                     json_incref(json_object_get(run, "values")),
                                     json_is_true(json_object_get(run, "baseline")),
                                     json_is_true(json_object_get(run, "users")),
                                     name_of(run, "search"),
                                     member_integer(run, "search_mark")};
    }
    return list;
}

/* A case that an earlier plan has too keeps its place, and takes the later plan's runs. */
static void parse_case(Journal *journal, const json_t *record, const PlannedList *list) {
    size_t axes = list->sweep->axes->len;
    const char *id = member_text(record, "id");
    PlannedCase *c = g_malloc(sizeof *c + axes * sizeof *c->values + strlen(id) + 1);
    *c = (PlannedCase){memcpy(&c->values[axes], id, strlen(id) + 1),
                       name_of(record, "file"),
                       name_of(record, "after"),
                       name_of(record, "against"),
                       list,
                       (int)CLAMP(member_integer(record, "shard"), 0, INT32_MAX)};
    for (size_t axis = 0; axis < axes; axis++)
        c->values[axis] = name_at(json_object_get(record, "values"), axis);
    g_ptr_array_add(journal->all_cases, c);
    void *place;
    if (g_hash_table_lookup_extended(journal->planned, c->id, NULL, &place))
        journal->cases->pdata[GPOINTER_TO_UINT(place)] = c;
    else {
        g_hash_table_insert(journal->planned, (char *)c->id, GUINT_TO_POINTER(journal->cases->len));
        g_ptr_array_add(journal->cases, c);
    }
}

bool journal_parse_plan(Journal *journal, const char *text, size_t length, const char *name,
                        GError **error) {
    guint sweeps = journal->sweeps->len, lists = journal->lists->len;
    const char *end = text + length;
    for (size_t line = 1; text < end; line++) {
        g_autoptr(json_t) record = next_record(&text, end);
        migrate_plan_record(record);
        const char *type = member_text(record, "type");
        uint64_t sweep = member_integer(record, "sweep"), list = member_integer(record, "list");
        if (same(type, "case") && list < journal->lists->len - lists)
            parse_case(journal, record, journal->lists->pdata[lists + list]);
        else if (same(type, "runs") && sweep < journal->sweeps->len - sweeps)
            g_ptr_array_add(journal->lists,
                            parse_run_list(record, journal->sweeps->pdata[sweeps + sweep]));
        else if (same(type, "sweep"))
            g_ptr_array_add(journal->sweeps, parse_sweep(record));
        else
            return fail(error, "%s:%zu: the plan is damaged; run the sweep again to write it anew",
                        name, line);
    }
    return true;
}
