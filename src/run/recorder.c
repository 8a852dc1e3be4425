#include "run/recorder.h"

#include "base/files.h"
#include "run/case_job.h"
#include "run/devices.h"
#include "run/searching.h"

#include <math.h>

static bool revise(Recorder *recorder, const char *name, const char *digest, const char *stamp,
                   GError **error) {
    const Revision *known = journal_revision(recorder->journal, name, NULL);
    if (known && same(known->digest, digest) && same(known->stamp, stamp))
        return true;
    journal_revise(
        recorder->journal, name,
        (Revision){known ? known->time : 0, intern(digest), intern(stamp), recorder->folder});
    g_autoptr(json_t) record =
        json_pack("{ss ss ss}", "name", name, "digest", digest, "stamp", stamp);
    return !recorder->writer || writer_append(recorder->writer, "revision", record, error);
}

bool recorder_revise_file(Recorder *recorder, const char *id, const char *path, GError **error) {
    const Revision *known = journal_revision(recorder->journal, id, NULL);
    g_autofree char *stamp = file_stamp(path);
    if (known && same(known->stamp, stamp))
        return true;
    Digest digest = {"unreadable"};
    digest_file(path, &digest, NULL);
    return revise(recorder, id, digest.text, stamp ? stamp : "", error);
}

bool recorder_revise_workload(Recorder *recorder, const Workload *workload, GError **error) {
    return !workload->source ||
           revise(recorder, workload->source, workload->sources.text, "", error);
}

bool recorder_revise_build(Recorder *recorder, const KernelBuild *build, GError **error) {
    return !*build->source || revise(recorder, build->name, build->source, "", error);
}

bool recorder_revise_runs(Recorder *recorder, const Task *task, const char *model, GError **error) {
    const GPtrArray *groups = g_hash_table_lookup(recorder->journal->groups, task->c->id.text);
    if (!groups)
        return true;
    g_autoptr(GHashTable) runs = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) changed = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < task->count; i++)
        g_hash_table_insert(runs, (char *)task->runs[i].build->variant->label,
                            (char *)task->runs[i].fingerprint.text);
    FOR_EACH(const Group, group, groups)
        for (size_t i = 0; same(group->device_name, model) && i < group->count; i++)
            if (!same(group->results[i].fingerprint,
                      g_hash_table_lookup(runs, group->results[i].label)))
                g_hash_table_add(changed, (char *)group->results[i].label);
    for (const RunState *run = task->runs; run < task->runs + task->count; run++) {
        const char *label = run->build->variant->label;
        g_autofree char *name = journal_run_name(task->c->id.text, model, label);
        bool matters = g_hash_table_contains(changed, label) ||
                       journal_revision(recorder->journal, name, NULL);
        if (matters && !revise(recorder, name, run->fingerprint.text, "", error))
            return false;
    }
    return true;
}

static const char *digest_now(const Recorder *recorder, const char *id) {
    const Revision *revision = journal_revision(recorder->journal, id, NULL);
    return revision ? revision->digest : "";
}

bool recorder_check_files(const Recorder *recorder, const Case *c, GError **error) {
    const Input *input = c->input;
    if (input->url && !g_file_test(input->path, G_FILE_TEST_EXISTS))
        return fail(error, "%s could not be downloaded", input->id);
    if (input->path && !g_file_test(input->path, G_FILE_TEST_IS_DIR) &&
        !file_check_plain(input->path, error))
        return false;
    if (input->digest && !same(input->digest, digest_now(recorder, input->id)))
        return fail(error, "%s is not the file that was listed: its checksum is %s, not %s",
                    input->id, digest_now(recorder, input->id), input->digest);
    return true;
}

/* A compiler's first error is the cause. Of what a kernel has printed, the end is. */
static char *excerpt_of(const char *log, bool from_start) {
    enum { MOST_LINES = 20 };
    g_autofree char *trimmed = g_strchomp(g_strdup(log));
    g_auto(GStrv) lines = g_strsplit(trimmed, "\n", -1);
    const guint count = g_strv_length(lines);
    if (count <= MOST_LINES)
        return g_steal_pointer(&trimmed);
    const guint first = from_start ? 0 : count - MOST_LINES;
    GString *excerpt = g_string_new(NULL);
    for (guint i = first; i < first + MOST_LINES; i++)
        g_string_append_printf(excerpt, "%s\n", lines[i]);
    return g_string_free(g_string_append(excerpt, "(report.html has the rest)"), false);
}

char *recorder_advice(const Case *c, const Kernel *kernel, const Result *result) {
    const Precision *precision = case_precision(c);
    const double off_by = fabs(result->fault.got / result->fault.expected - 1);
    const bool looks_like_rounding =
        precision->kind == FLOATING && off_by > 0 && off_by < sqrt(precision->epsilon) / 10;
    if (result->status != STATUS_WRONG || !looks_like_rounding || kernel->built_in ||
        kernel->allowed_error > 0)
        return NULL;
    return g_strdup_printf("That is off by %.1e of its value. If %s rounds so by design, give its "
                           "entry allow = { tolerance = ...; }, which flags its rows as loose",
                           off_by, kernel->name);
}

/* Each kernel's first failure of each kind is shown at once, so that nobody sleeps on a typo. */
static void announce(Recorder *recorder, const Case *c, const KernelBuild *build,
                     const Result *result) {
    const Variant *variant = build->variant;
    char *kind = g_strdup_printf("%p %d", (const void *)variant->kernel, result->status);
    if (!g_hash_table_add(recorder->announced, kind) ||
        !g_hash_table_add(recorder->announced, g_strdup(result->reason)))
        return;
    g_autofree char *printed = excerpt_of(result->log, build->failure != NULL);
    g_autofree char *advice = recorder_advice(c, variant->kernel, result);
    g_autofree char *where = case_describe(c);
    g_autoptr(GString) text = g_string_new(result->reason);
    if (advice)
        g_string_append_printf(text, "\n%s", advice);
    if (*printed)
        g_string_append_printf(text, "\n%s", printed);
    notice("%s on %s: %s: %s", variant->label, where, status_names[result->status], text->str);
}

static void complete_result(const Task *task, const Pick *pick, Result *result) {
    const RunState *run = &task->runs[pick->run];
    bool ok = result->status == STATUS_OK;
    result->label = run->build->variant->label;
    result->fingerprint = intern(run->fingerprint.text);
    if (*run->build->source) {
        result->build = run->build->name;
        result->source = run->build->source;
    }
    result->baseline = run->baseline;
    searching_describe(task, run, result);
    result->reference = ok && pick->reference;
    result->winner = ok ? pick->winner : 0;
}

/* A worker keeps the files of a program that it has run. */
static void keep_failed_build(const Recorder *recorder, const Task *task, const RunState *run,
                              const json_t *device, Result *result) {
    const KernelBuild *build = run->build;
    if (!build->failure || !build->reference || !*build->folder ||
        !status_is_failure(result->status) ||
        !settings_keep_files(&task->c->list->sweep->settings, false))
        return;
    const char *name =
        case_saved_name(task->c, build->variant, member_text(device, "name"), run->fingerprint);
    g_autofree char *folder = g_build_filename(recorder->folder, name, NULL);
    g_autoptr(GError) error = NULL;
    remove_scratch(folder);
    if (copy_folder(build->folder, folder, &error))
        result->saved = name;
    else
        result->note = intern(error->message);
}

static json_t *files_of(const Recorder *recorder, const Case *c) {
    const Sweep *sweep = c->list->sweep;
    json_t *files = json_object(), *path;
    const char *id;
    if (c->input->path)
        put_text(files, c->input->id, digest_now(recorder, c->input->id));
    json_object_foreach(sweep->files, id, path)
        put_text(files, id, digest_now(recorder, id));
    if (sweep->workload->source)
        put_text(files, sweep->workload->source, sweep->workload->sources.text);
    return files;
}

static bool append_group(const Recorder *recorder, const Task *task, const json_t *device,
                         Group group, GError **error) {
    const Case *c = task->c;
    g_autoptr(json_t) files = files_of(recorder, c);
    group.files = files;
    group.case_id = c->id.text;
    group.settings = c->list->settings.text;
    group.company = task->company.text;
    group.device = member_text(device, "id");
    group.device_name = member_text(device, "name");
    group.timeout = c->list->sweep->timeout;
    group.threads =
        c->values[AXIS_THREADS] ? (double)devices_threads(c->values[AXIS_THREADS]) : NAN;
    group.worn = false;
    group.notice = "";
    g_autoptr(json_t) record = codec_encode(&group_layout, &group);
    return writer_append(recorder->writer, "group", record, error);
}

static void add_checked(Recorder *recorder, const Task *task, const Pick *pick,
                        const json_t *device, const Result *result) {
    Checked checked = {task->c, task->runs[pick->run].build, device, pick->run, *result};
    checked.result.group = NULL;
    checked.result.samples = NULL;
    checked.result.metrics = (Metrics){0};
    g_array_append_val(recorder->checked, checked);
}

bool recorder_add(Recorder *recorder, Task *task, const Selection *selection, const json_t *device,
                  Group *group, const char *printed, GError **error) {
    Result kept[G_N_ELEMENTS(selection->picks)];
    Group recorded = *group;
    recorded.results = kept;
    recorded.count = 0;
    if (*group->notice && g_hash_table_add(recorder->announced, g_strdup(group->notice)))
        notice("%s", group->notice);
    double baseline_time = NAN;
    for (size_t i = 0; i < selection->count; i++)
        if (task->runs[selection->picks[i].run].baseline)
            baseline_time = fmin(baseline_time, group->results[i].time.value);
    for (size_t i = 0; i < selection->count; i++) {
        const Pick *pick = &selection->picks[i];
        Result *result = &group->results[i];
        if (result->deferred)
            continue;
        if (status_is_failure(result->status) && !*result->log && printed)
            result->log = intern(printed);
        result->group = group;
        complete_result(task, pick, result);
        if (recorder->writer)
            keep_failed_build(recorder, task, &task->runs[pick->run], device, result);
        task_settle(task, pick, result, baseline_time);
        kept[recorded.count++] = *result;
        if (!recorder->writer)
            add_checked(recorder, task, pick, device, result);
        else if (status_is_failure(result->status))
            announce(recorder, task->c, task->runs[pick->run].build, result);
    }
    return !recorder->writer || append_group(recorder, task, device, recorded, error);
}
