#include "run/task.h"

#include "base/resources.h"
#include "device/library.h"
#include "run/devices.h"

#include <math.h>

static bool is_baseline(const Task *task, size_t slot) {
    return task->c->roster->baseline[slot];
}

static double fastest_baseline_in(const Task *task, const Group *group) {
    double fastest = NAN;
    for (size_t slot = 0; slot < task->count; slot++)
        for (size_t i = 0; is_baseline(task, slot) && i < group->count; i++)
            if (group->results[i].label == task->slots[slot].build->variant->label)
                fastest = fmin(fastest, group->results[i].time.value);
    return fastest;
}

static double score_of(double time, double baseline_time) {
    return (isnan(baseline_time) ? 1 : baseline_time) / time;
}

static bool must_repeat(const Task *task, const Slot *slot, const Result *result, bool retry) {
    return !result || !same(result->environment, slot->environment.text) ||
           (result->cutoff > 0 &&
            !(fabs(result->cutoff / task->c->roster->sweep->cutoff - 1) < 1e-6)) ||
           (retry &&
            (status_is_failure(result->status) || result->transient || result->cutoff > 0)) ||
           (result->status == STATUS_TIMEOUT &&
            result->group->timeout < task->c->roster->sweep->timeout * (1 - 1e-6));
}

static void describe_runs(Task *task, const json_t *device, Builds *builds) {
    const Case *c = task->c;
    int threads = devices_threads(c->values[AXIS_THREADS]);
    Digest platform =
        digest_format("%s %s %d %d", member_text(device, "driver"), member_text(device, "toolkit"),
                      threads, threads > usable_processors());
    g_autofree char *library = library_file(c->values[AXIS_LIBRARY], c->roster->sweep->folder);
    g_autoptr(GString) all = g_string_new(NULL);
    for (size_t i = 0; i < task->count; i++) {
        const Build *build =
            builds_get(builds, c, c->roster->variants->pdata[i], member_text(device, "target"));
        const BuiltIn *built_in = build->variant->kernel->built_in;
        Slot *slot = &task->slots[i];
        *slot = (Slot){
            build,
            digest_format("%s %s%s", platform.text, build->software.text,
                          built_in && built_in->loads_library ? devices_library(library) : ""),
            .pending = true};
        g_string_append_printf(all, "%s %s %s\n", build->variant->label, build->source.text,
                               slot->environment.text);
    }
    task->roster = digest_bytes(all->str, all->len);
}

/* A case is measured together. So if a baseline is to do, or a run is because a kernel was added or
 * edited, those that went well are measured again beside it. A case that was only cut short goes
 * on, and a failure that is tried again takes just its baseline along. */
static void resume(Task *task, GHashTable *current, bool retry) {
    bool baseline_pending = false, changed = false;
    for (size_t i = 0; i < task->count; i++) {
        Slot *slot = &task->slots[i];
        const Result *result = g_hash_table_lookup(current, slot->build->variant->label);
        slot->pending = must_repeat(task, slot, result, retry);
        slot->ok = !slot->pending && result->status == STATUS_OK;
        baseline_pending |= slot->pending && is_baseline(task, i) && result;
        changed |= slot->pending && slot->build->object && must_repeat(task, slot, result, false);
        if (!slot->pending && result->status == STATUS_TIMEOUT)
            slot->time = INFINITY;
        if (slot->ok) {
            slot->time = result->time.value;
            slot->score = slot->build->variant->kernel->parameters
                              ? score_of(slot->time, fastest_baseline_in(task, result->group))
                              : 0;
            slot->order = result->group->time;
            slot->winner = result->winner;
        }
    }
    for (size_t i = 0; i < task->count; i++) {
        Slot *slot = &task->slots[i];
        const Result *result = g_hash_table_lookup(current, slot->build->variant->label);
        slot->pending |= slot->ok && (baseline_pending ||
                                      (changed && !same(result->group->roster, task->roster.text)));
        slot->ok &= !slot->pending;
        task->pending += slot->pending;
    }
}

Task *task_new(const Case *c, const json_t *device, Builds *builds, const Journal *journal,
               bool retry) {
    size_t count = c->roster->variants->len;
    Task *task = g_malloc(sizeof *task + count * sizeof(Slot));
    *task = (Task){c, .count = count};
    describe_runs(task, device, builds);
    g_autoptr(GHashTable) current =
        journal_current(journal, c->id.text, c->roster->settings.text, member_text(device, "name"));
    resume(task, current, retry);
    return task;
}

void task_renew(Task *task) {
    for (Slot *slot = task->slots; slot < task->slots + task->count; slot++) {
        task->pending += slot->ok;
        slot->pending |= slot->ok;
        slot->ok = false;
    }
}

static bool has_member(const Lineup *lineup, size_t slot) {
    for (size_t i = 0; i < lineup->count; i++)
        if (lineup->members[i].slot == slot)
            return true;
    return false;
}

/* A kernel's variants are neighbours. Its winner stands while it has the same rivals, none with a
 * newer time. */
static void add_winners(const Task *task, Lineup *lineup) {
    for (size_t first = 0, end; first < task->count && lineup->count < GROUP_RUNS; first = end) {
        const Slot *best = NULL, *newest = NULL;
        size_t rivals = 0;
        int64_t marks = 0;
        const Kernel *kernel = task->slots[first].build->variant->kernel;
        for (end = first; end < task->count && task->slots[end].build->variant->kernel == kernel;
             end++) {
            const Slot *slot = &task->slots[end];
            rivals += slot->ok;
            marks += slot->ok ? rival_mark(slot->build->variant->label) : 0;
            best = slot->ok && (!best || slot->score > best->score) ? slot : best;
            newest = slot->ok && (!newest || slot->order > newest->order) ? slot : newest;
        }
        if (rivals > 1 && newest->winner != marks)
            lineup->members[lineup->count++] = (Member){best - task->slots, false, marks};
    }
}

Lineup task_next(const Task *task) {
    Lineup runs = {0};
    for (int baselines = 1; baselines >= 0; baselines--)
        for (size_t i = 0; i < task->count && runs.count < GROUP_RUNS; i++)
            if (task->slots[i].pending && is_baseline(task, i) == baselines)
                runs.members[runs.count++] = (Member){i, false, false};
    if (!runs.count)
        add_winners(task, &runs);

    const Slot *fastest = NULL;
    for (size_t i = 0; i < task->count; i++)
        if (task->slots[i].ok && is_baseline(task, i) &&
            (!fastest || task->slots[i].time < fastest->time))
            fastest = &task->slots[i];
    if (runs.count && fastest && !has_member(&runs, fastest - task->slots)) {
        memmove(runs.members + 1, runs.members, runs.count++ * sizeof(Member));
        runs.members[0] = (Member){fastest - task->slots, true, false};
    }
    return runs;
}

void task_settle(Task *task, const Member *member, bool ok, double time, double baseline_time) {
    Slot *slot = &task->slots[member->slot];
    if (member->reference && ok)
        return;
    int64_t order = 0;
    for (size_t i = 0; i < task->count; i++)
        order = MAX(order, task->slots[i].order + 1);
    task->pending -= slot->pending;
    *slot = (Slot){slot->build, slot->environment, false, ok, time, score_of(time, baseline_time),
                   order,       member->winner};
}
