/* Turns the journal's lines into the structures of journal.h. */
#include "journal/journal.h"

#include <math.h>

const char *const status_names[] = {"ok", "wrong", "failed", "crashed", "timeout", "skipped", NULL};

static const char *name_of(const json_t *object, const char *key) {
    return intern(member_text(object, key));
}

static const char *name_at(const json_t *array, size_t index) {
    const char *text = json_string_value(json_array_get(array, index));
    return intern(text ? text : "");
}

static bool parse_result(const json_t *record, bool keep_samples, Result *result) {
    const json_t *samples = json_object_get(record, "samples"),
                 *source = json_object_get(record, "source");
    *result = (Result){.label = name_of(record, "run"),
                       .reason = name_of(record, "reason"),
                       .log = name_of(record, "log"),
                       .note = name_of(record, "note"),
                       .flags = name_of(record, "flags"),
                       .saved = name_of(record, "saved"),
                       .environment = name_of(record, "environment"),
                       .source = {name_at(source, 0), name_at(source, 1)},
                       .reference = json_is_true(json_object_get(record, "reference")),
                       .baseline = json_is_true(json_object_get(record, "baseline")),
                       .transient = json_is_true(json_object_get(record, "transient")),
                       .cutoff = member_number(record, "cutoff"),
                       .winner = member_integer(record, "winner"),
                       .time = {member_number(record, "time"), member_number(record, "low"),
                                member_number(record, "high")},
                       .time_min = NAN,
                       .compute_s = member_number(record, "compute_s"),
                       .transfer_s = member_number(record, "transfer_s"),
                       .prepare_s = member_number(record, "prepare_s"),
                       .memory_bytes = member_number(record, "memory_bytes"),
                       .error = member_number(record, "error"),
                       .joules = member_number(record, "joules"),
                       .calls = (int)member_integer(record, "calls"),
                       .sample_count = (int)json_array_size(samples)};
    result->samples = keep_samples ? g_new(float, result->sample_count) : NULL;
    for (int i = 0; i < result->sample_count; i++) {
        double sample = json_number_value(json_array_get(samples, i));
        result->time_min = fmin(result->time_min, sample);
        if (result->samples)
            result->samples[i] = (float)sample;
    }
    while (result->status < STATUSES &&
           !same(status_names[result->status], member_text(record, "status")))
        result->status++;
    return result->status < STATUSES && (result->status != STATUS_OK || result->time.value > 0);
}

static void group_free(Group *group) {
    for (size_t i = 0; i < group->count; i++)
        g_free(group->results[i].samples);
    g_free(group->files);
    g_free(group);
}

/* All cases of an input have the same facts, and one copy serves them. */
static json_t *share_facts(Journal *journal, json_t *facts) {
    char *text = json_is_object(facts) ? json_dumps(facts, JSON_COMPACT) : NULL;
    json_t *shared = text ? g_hash_table_lookup(journal->shared_facts, text) : NULL;
    if (text && !shared)
        g_hash_table_insert(journal->shared_facts, g_steal_pointer(&text),
                            shared = json_incref(facts));
    g_free(text);
    return shared;
}

static bool parse_group(Journal *journal, const Session *session, const json_t *record) {
    json_t *runs = json_object_get(record, "runs"), *files = json_object_get(record, "files"),
           *digest;
    Group *group = g_malloc(sizeof *group + json_array_size(runs) * sizeof(Result));
    *group = (Group){.time = member_integer(record, "time"),
                     .session = session,
                     .settings = name_of(record, "settings"),
                     .roster = name_of(record, "roster"),
                     .device = name_of(record, "device"),
                     .device_name = name_of(record, "device_name"),
                     .timing = name_of(record, "timing"),
                     .flags = name_of(record, "flags"),
                     .facts = share_facts(journal, json_object_get(record, "facts")),
                     .flops = member_number(record, "flops"),
                     .bytes = member_number(record, "bytes"),
                     .bandwidth = member_number(record, "bandwidth"),
                     .peak = member_number(record, "peak"),
                     .threads = member_number(record, "threads"),
                     .timeout = member_number(record, "timeout"),
                     .arithmetic = json_is_true(json_object_get(record, "arithmetic")),
                     .files = g_new(Dependency, json_object_size(files))};
    const char *name;
    json_object_foreach(files, name, digest)
        group->files[group->file_count++] = (Dependency){intern(name), name_of(files, name)};
    for (size_t i = 0; i < json_array_size(runs); i++) {
        if (!parse_result(json_array_get(runs, i), journal->keep_samples,
                          &group->results[group->count++])) {
            group_free(group);
            return false;
        }
        group->results[i].group = group;
    }
    const char *id = member_text(record, "case");
    GPtrArray *groups = g_hash_table_lookup(journal->groups, id);
    if (!groups)
        g_hash_table_insert(journal->groups, g_strdup(id),
                            groups = g_ptr_array_new_full(1, (GDestroyNotify)group_free));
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
                            g_ptr_array_new(),
                            json_incref(json_object_get(record, "facts"))};
    for (size_t i = 0; i < json_array_size(axes); i++)
        g_ptr_array_add(sweep->axes, (char *)name_at(axes, i));
    return sweep;
}

static PlannedRoster *parse_roster(const json_t *record, const PlannedSweep *sweep) {
    const json_t *runs = json_object_get(record, "runs");
    PlannedRoster *roster = g_malloc(sizeof *roster + json_array_size(runs) * sizeof(PlannedRun));
    *roster = (PlannedRoster){sweep, name_of(record, "settings"), json_array_size(runs)};
    for (size_t i = 0; i < roster->count; i++) {
        const json_t *run = json_array_get(runs, i);
        roster->runs[i] =
            (PlannedRun){name_of(run, "kernel"), name_of(run, "tuning"), name_of(run, "run"),
                         json_incref(json_object_get(run, "values")),
                         json_is_true(json_object_get(run, "baseline"))};
    }
    return roster;
}

/* A case that an earlier plan has too keeps its place, and takes the later plan's runs. */
static void parse_case(Journal *journal, const json_t *record, const PlannedRoster *roster) {
    size_t axes = roster->sweep->axes->len;
    const char *id = member_text(record, "id");
    PlannedCase *c = g_malloc(sizeof *c + axes * sizeof *c->values + strlen(id) + 1);
    *c = (PlannedCase){memcpy(&c->values[axes], id, strlen(id) + 1),
                       name_of(record, "file"),
                       name_of(record, "after"),
                       name_of(record, "against"),
                       roster,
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
    guint sweeps = journal->sweeps->len, rosters = journal->rosters->len;
    const char *end = text + length;
    for (size_t line = 1; text < end; line++) {
        g_autoptr(json_t) record = next_record(&text, end);
        const char *type = member_text(record, "type");
        uint64_t sweep = member_integer(record, "sweep"), roster = member_integer(record, "roster");
        if (same(type, "case") && roster < journal->rosters->len - rosters)
            parse_case(journal, record, journal->rosters->pdata[rosters + roster]);
        else if (same(type, "roster") && sweep < journal->sweeps->len - sweeps)
            g_ptr_array_add(journal->rosters,
                            parse_roster(record, journal->sweeps->pdata[sweeps + sweep]));
        else if (same(type, "sweep"))
            g_ptr_array_add(journal->sweeps, parse_sweep(record));
        else
            return fail(error, "%s:%zu: the plan is damaged; run the sweep again to write it anew",
                        name, line);
    }
    return true;
}
