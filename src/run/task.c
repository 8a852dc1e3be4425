#include "run/task.h"

#include "run/case_job.h"

#include <math.h>

/* A journal has numbers to seven digits. */
static const double ROUNDING = 1e-6;

static bool is_baseline(const Task *task, size_t run) {
    return task->c->list->baseline[run];
}

static const char *label_of(const RunState *run) {
    return run->build->variant->label;
}

Task *task_new(const Case *c, const json_t *device, Builds *builds, JobKind kind) {
    size_t count = c->list->variants->len;
    Task *task = g_malloc(sizeof *task + count * sizeof(RunState));
    *task = (Task){c, .kind = kind, .count = count, .pending = count};
    g_autoptr(Job) job = case_job_new(c, device, kind);
    for (size_t i = 0; i < count; i++) {
        const KernelBuild *build =
            builds_get(builds, c, c->list->variants->pdata[i], member_text(device, "target"));
        task->runs[i] = (RunState){build, .pending = true};
        case_job_add(job, c, build, is_baseline(task, i));
    }
    g_autofree Digest *fingerprints = g_new(Digest, count);
    job_fingerprints(job, fingerprints);
    for (size_t i = 0; i < count; i++)
        task->runs[i].fingerprint = fingerprints[i];
    task->company = digest_bytes(fingerprints, count * sizeof *fingerprints);
    return task;
}

static double fastest_baseline_in(const Group *group) {
    double fastest = NAN;
    for (size_t i = 0; i < group->count; i++)
        if (group->results[i].baseline)
            fastest = fmin(fastest, group->results[i].time.value);
    return fastest;
}

static void take_result(RunState *run, const Result *result, double baseline_time) {
    run->pending = false;
    run->ok = result->status == STATUS_OK;
    run->time = result->status == STATUS_TIMEOUT ? INFINITY : result->time.value;
    run->score = (isnan(baseline_time) ? 1 : baseline_time) / run->time;
    run->winner = result->winner;
    run->recorded = same(result->group->timing, "graph");
}

static bool is_outdated(const Task *task, const RunState *run, const Result *result) {
    const Sweep *sweep = task->c->list->sweep;
    if (!result || !same(result->fingerprint, run->fingerprint.text))
        return true;
    if (result->cutoff > 0)
        return !(fabs(result->cutoff / sweep->cutoff - 1) < ROUNDING);
    if (result->status == STATUS_TIMEOUT)
        return result->group->timeout < sweep->timeout * (1 - ROUNDING);
    return result->transient && status_is_failure(result->status);
}

static bool is_worth_retrying(const Result *result) {
    return status_is_failure(result->status) || result->transient || result->cutoff > 0;
}

/* A case is measured together. So if a baseline is to do, or a run is because a kernel was added or
 * edited, those that went well are measured again beside it. A case that was only cut short goes
 * on, and a failure that is tried again takes just its baseline along. */
void task_resume(Task *task, const Journal *journal, const char *model, bool retry) {
    g_autoptr(GHashTable) current =
        journal_current(journal, task->c->id.text, task->c->list->settings.text, model);
    bool baseline_pending = false, changed = false;
    for (size_t i = 0; i < task->count; i++) {
        RunState *run = &task->runs[i];
        const Result *result = g_hash_table_lookup(current, label_of(run));
        bool outdated = is_outdated(task, run, result);
        changed |= outdated && *run->build->object;
        if (outdated || (retry && is_worth_retrying(result))) {
            baseline_pending |= is_baseline(task, i) && result;
            continue;
        }
        take_result(run, result, fastest_baseline_in(result->group));
        run->order = result->group->time;
    }
    task->pending = 0;
    for (RunState *run = task->runs; run < task->runs + task->count; run++) {
        const Result *result = g_hash_table_lookup(current, label_of(run));
        bool has_other_company = run->ok && !same(result->group->company, task->company.text);
        if (run->ok && (baseline_pending || (changed && has_other_company))) {
            run->pending = true;
            run->ok = false;
        }
        task->pending += run->pending;
    }
    for (const RunState *run = task->runs; run < task->runs + task->count; run++)
        if (run->ok && !run->recorded && !task->by_wall)
            task_keep_to_timing(
                task, ((Result *)g_hash_table_lookup(current, label_of(run)))->group->timing);
}

size_t task_keep_to_timing(Task *task, const char *timing) {
    size_t again = 0;
    task->by_wall |= same(timing, "wall");
    for (RunState *run = task->runs; task->by_wall && run < task->runs + task->count; run++)
        if (run->ok && run->recorded && task->kind == JOB_MEASURE) {
            run->ok = false;
            run->pending = true;
            again++;
        }
    task->pending += again;
    return again;
}

void task_renew(Task *task) {
    for (RunState *run = task->runs; run < task->runs + task->count; run++) {
        task->pending += run->ok;
        run->pending |= run->ok;
        run->ok = false;
    }
}

static bool has_run(const Selection *selection, size_t run) {
    for (size_t i = 0; i < selection->count; i++)
        if (selection->picks[i].run == run)
            return true;
    return false;
}

static size_t room_of(const Task *task) {
    return task->one_at_a_time ? 1 : GROUP_RUNS;
}

/* A kernel's variants are neighbours. Its winner stands while it has the same rivals, none with a
 * newer time. */
static void add_winners(const Task *task, Selection *selection) {
    for (size_t first = 0, end; first < task->count && selection->count < room_of(task);
         first = end) {
        const RunState *best = NULL, *newest = NULL;
        size_t rivals = 0;
        int64_t marks = 0;
        const Kernel *kernel = task->runs[first].build->variant->kernel;
        for (end = first; end < task->count && task->runs[end].build->variant->kernel == kernel;
             end++) {
            const RunState *run = &task->runs[end];
            if (!run->ok)
                continue;
            rivals++;
            marks += rival_mark(label_of(run));
            if (!best || run->score > best->score)
                best = run;
            if (!newest || run->order > newest->order)
                newest = run;
        }
        if (rivals > 1 && newest->winner != marks)
            selection->picks[selection->count++] = (Pick){best - task->runs, false, marks};
    }
}

static void add_reference(const Task *task, Selection *selection) {
    const RunState *fastest = NULL;
    for (size_t i = 0; i < task->count; i++)
        if (task->runs[i].ok && is_baseline(task, i) &&
            (!fastest || task->runs[i].time < fastest->time))
            fastest = &task->runs[i];
    if (!selection->count || !fastest || has_run(selection, fastest - task->runs))
        return;
    memmove(selection->picks + 1, selection->picks, selection->count++ * sizeof(Pick));
    selection->picks[0] = (Pick){fastest - task->runs, true};
}

Selection task_next(const Task *task) {
    Selection selection = {0};
    for (int baselines = 1; baselines >= 0; baselines--)
        for (size_t i = 0; i < task->count && selection.count < room_of(task); i++)
            if (task->runs[i].pending && is_baseline(task, i) == baselines)
                selection.picks[selection.count++] = (Pick){i};
    if (task->kind == JOB_CHECK)
        return selection;
    if (!selection.count)
        add_winners(task, &selection);
    add_reference(task, &selection);
    return selection;
}

void task_settle(Task *task, const Pick *pick, const Result *result, double baseline_time) {
    RunState *run = &task->runs[pick->run];
    if (result->reference)
        return;
    for (size_t i = 0; i < task->count; i++)
        run->order = MAX(run->order, task->runs[i].order + 1);
    task->pending -= run->pending;
    take_result(run, result, baseline_time);
}
