#include "run/outcome.h"

#include "base/text.h"
#include "device/library.h"
#include "run/devices.h"
#include "run/records.h"

#include <math.h>

static const char *digest_now(const Schedule *schedule, const char *id) {
    const Revision *revision = journal_revision(schedule->journal, id, NULL);
    return revision ? revision->digest : "";
}

bool outcome_check_files(const Schedule *schedule, const Case *c, GError **error) {
    const Input *input = c->input;
    if (input->url && !g_file_test(input->path, G_FILE_TEST_EXISTS))
        return fail(error, "%s could not be downloaded", input->id);
    if (input->digest && !same(input->digest, digest_now(schedule, input->id)))
        return fail(error, "%s is not the file that was listed: its checksum is %s, not %s",
                    input->id, digest_now(schedule, input->id), input->digest);
    return true;
}

/* A name for a run's files. The digest keeps apart what the slug does not. */
static char *file_name(const Case *c, const Variant *variant, const char *model) {
    const Sweep *sweep = c->roster->sweep;
    g_autoptr(GString) words = g_string_new(c->input->label);
    for (size_t axis = AXIS_SIZE; axis < sweep->axis_count; axis++)
        g_string_append_printf(words, " %s", c->values[axis] ? c->values[axis] : "");
    g_string_append_printf(words, " %s", variant->label);
    g_autofree char *slug = text_slug(words->str);
    return g_strdup_printf("%s-%.8s", slug,
                           digest_format("%s %s%s", c->id.text, variant->label, model).text);
}

/* Relative to the result folder. NULL where the sweep saves nothing. */
static char *saved_name(const Case *c, const Variant *variant) {
    const Sweep *sweep = c->roster->sweep;
    g_autofree char *name = sweep->save_output ? file_name(c, variant, "") : NULL;
    return name ? g_strdup_printf("outputs/%s.%s", name, sweep->workload->saved_extension) : NULL;
}

json_t *outcome_job(const Schedule *schedule, const Task *task, const Lineup *lineup,
                    const json_t *device) {
    const Case *c = task->c;
    const Sweep *sweep = c->roster->sweep;
    g_autofree char *library = library_file(c->values[AXIS_LIBRARY], sweep->folder);
    json_t *axes = json_object(), *runs = json_array();
    for (size_t axis = 0; axis < sweep->axis_count; axis++)
        put_text(axes, sweep->axes[axis].column, c->values[axis]);
    for (const Member *member = lineup->members; member < lineup->members + lineup->count;
         member++) {
        const Build *build = task->slots[member->slot].build;
        const Kernel *kernel = build->variant->kernel;
        json_t *run = json_pack("{ss so sb sb}", "kernel",
                                kernel->built_in ? kernel->built_in->name : kernel->name, "values",
                                record_values(build->variant), "baseline",
                                c->roster->baseline[member->slot], "reference", member->reference);
        put_text(run, "object", build->object);
        put_text(run, "library", library);
        if (sweep->save_output && !member->reference) {
            g_autofree char *name = saved_name(c, build->variant);
            g_autofree char *relative = g_build_filename(schedule->folder, name, NULL);
            g_autofree char *path = g_canonicalize_filename(relative, NULL);
            put_text(run, "save", path);
        }
        if (build->job) {
            g_autofree char *name = file_name(c, build->variant, member_text(device, "name"));
            json_object_update(run, build->job);
            json_object_set_new(run, "kept", json_sprintf("kept/%s", name));
        }
        json_array_append_new(runs, run);
    }
    json_t *job =
        json_pack("{ss ss ss* sI si so sO sO so}", "device", member_text(device, "id"), "workload",
                  sweep->workload->name, "path", c->input->path, "seed", (json_int_t)sweep->seed,
                  "threads", devices_threads(c->values[AXIS_THREADS]), "axes", axes, "options",
                  sweep->options, "measure", sweep->measure, "runs", runs);
    put_text(job, "results", schedule->folder);
    put_number(job, "timeout", sweep->timeout);
    put_text(job, "note", member_text(c->input->details, "note"));
    return job;
}

json_t *outcome_failure(const Lineup *lineup, int blamed, const char *status, const char *reason,
                        const char *log) {
    json_t *results = json_array();
    for (int i = 0; i < (int)lineup->count; i++) {
        bool hit = blamed < 0 || i == blamed;
        json_t *result = json_pack("{ss}", "status", hit ? status : "deferred");
        put_text(result, "reason", reason);
        put_text(result, "log", log);
        json_array_append_new(results, result);
    }
    return json_pack("{so}", "runs", results);
}

/* Each kernel's first failure of each kind is shown at once, so that nobody sleeps on a typo. */
static void announce(Schedule *schedule, const Case *c, const Variant *variant,
                     const json_t *result) {
    const char *status = member_text(result, "status"), *reason = member_text(result, "reason"),
               *log = member_text(result, "log");
    bool new_kind = g_hash_table_add(
        schedule->announced, g_strdup_printf("%p %s", (const void *)variant->kernel, status));
    if (!new_kind || !g_hash_table_add(schedule->announced, g_strdup(reason)))
        return;
    enum { MOST_LINES = 20 };
    g_auto(GStrv) lines = g_strsplit(log, "\n", MOST_LINES + 1);
    if (g_strv_length(lines) > MOST_LINES) {
        g_free(lines[MOST_LINES]);
        lines[MOST_LINES] = g_strdup("(report.html has the rest)");
    }
    g_autofree char *shown = g_strchomp(g_strjoinv("\n", lines));
    notice("%s on %s%s%s (%s, %s): %s: %s%s%s", variant->label, c->input->label,
           c->values[AXIS_SIZE] && *c->input->label ? " " : "",
           c->values[AXIS_SIZE] ? c->values[AXIS_SIZE] : "", c->values[AXIS_PRECISION],
           c->values[AXIS_DEVICE], status, reason, *shown ? "\n" : "", shown);
}

static void describe_result(const Task *task, const Member *member, bool ok, json_t *result) {
    const Slot *slot = &task->slots[member->slot];
    put_text(result, "run", slot->build->variant->label);
    put_text(result, "environment", slot->environment.text);
    if (build_has_source(slot->build))
        json_object_set_new(result, "source",
                            json_pack("[ss]", slot->build->name, slot->build->source.text));
    if (task->c->roster->baseline[member->slot])
        json_object_set_new(result, "baseline", json_true());
    if (ok && member->reference)
        json_object_set_new(result, "reference", json_true());
    if (ok && member->winner)
        put_number(result, "winner", (double)member->winner);
    if (ok && !member->reference && task->c->roster->sweep->save_output) {
        g_autofree char *name = saved_name(task->c, slot->build->variant);
        put_text(result, "saved", name);
    }
}

static void describe_group(const Schedule *schedule, const Task *task, const json_t *device,
                           json_t *record) {
    const Case *c = task->c;
    json_t *files = json_object(), *path;
    const char *id;
    if (c->input->path)
        put_text(files, c->input->id, digest_now(schedule, c->input->id));
    json_object_foreach(c->roster->sweep->files, id, path)
        put_text(files, id, digest_now(schedule, id));
    json_object_set_new(record, "files", files);
    put_text(record, "case", c->id.text);
    put_text(record, "settings", c->roster->settings.text);
    put_text(record, "roster", task->roster.text);
    put_text(record, "device", member_text(device, "id"));
    put_text(record, "device_name", member_text(device, "name"));
    put_number(record, "timeout", c->roster->sweep->timeout);
    put_number(record, "threads",
               c->values[AXIS_THREADS] ? devices_threads(c->values[AXIS_THREADS]) : NAN);
}

bool outcome_record(Schedule *schedule, Task *task, const Lineup *lineup, const json_t *device,
                    json_t *reply, const char *printed, GError **error) {
    const json_t *results = json_object_get(reply, "runs");
    double baseline_time = NAN;
    for (size_t i = 0; i < lineup->count; i++)
        if (task->c->roster->baseline[lineup->members[i].slot])
            baseline_time = fmin(baseline_time, member_number(json_array_get(results, i), "time"));
    json_t *kept = json_array();
    size_t before = task->pending;
    for (size_t i = 0; i < lineup->count; i++) {
        const Member *member = &lineup->members[i];
        json_t *result = json_array_get(results, i);
        const char *status = member_text(result, "status");
        bool ok = same(status, "ok");
        if (same(status, "deferred"))
            continue;
        if (!ok && !same(status, "skipped")) {
            put_text(result, "log", printed);
            announce(schedule, task->c, task->slots[member->slot].build->variant, result);
        }
        describe_result(task, member, ok, result);
        task_settle(task, member, ok,
                    same(status, "timeout") ? INFINITY : member_number(result, "time"),
                    baseline_time);
        json_array_append(kept, result);
    }
    schedule->done += before - task->pending;
    schedule->estimate_done += (double)(before - task->pending) * schedule_run_estimate(task);
    describe_group(schedule, task, device, reply);
    json_object_del(reply, "runs"); /* so that they come last */
    json_object_set_new(reply, "runs", kept);
    return writer_append(schedule->writer, "group", reply, error);
}
