#include "run/task.h"

#include "base/statistics.h"
#include "run/case_job.h"

#include <math.h>

/* A journal has numbers to seven digits. */
static const double ROUNDING = 1e-6;

static const char *label_of(const RunState *run) {
    return run->build->variant->label;
}

static const Kernel *kernel_of(const RunState *run) {
    return run->build->variant->kernel;
}

/* Of the runs from `first` on. Returns a digest of them all. */
static Digest set_fingerprints(Task *task, size_t first) {
    g_autoptr(Job) job = case_job_new(task->c, task->device, task->kind);
    for (size_t i = first; i < task->count; i++)
        case_job_add(job, task->c, task->runs[i].build, task->runs[i].baseline);
    g_autofree Digest *fingerprints = g_new(Digest, job->count);
    job_fingerprints(job, fingerprints);
    for (size_t i = 0; i < job->count; i++)
        task->runs[first + i].fingerprint = fingerprints[i];
    return digest_bytes(fingerprints, job->count * sizeof *fingerprints);
}

Task *task_new(const Case *c, const json_t *device, Builds *builds, JobKind kind) {
    size_t count = c->list->variants->len;
    Task *task = g_new(Task, 1);
    *task = (Task){c,
                   .kind = kind,
                   .device = device,
                   .count = count,
                   .pending = count,
                   .runs = g_new(RunState, count),
                   .searches = g_ptr_array_new()};
    for (size_t i = 0; i < count; i++) {
        const KernelBuild *build =
            builds_get(builds, c, c->list->variants->pdata[i], member_text(device, "target"));
        task->runs[i] = (RunState){build, .baseline = c->list->baseline[i], .pending = true,
                                   .search = "", .search_s = NAN};
    }
    task->company = set_fingerprints(task, 0);
    for (RunState *run = task->runs; run < task->runs + count; run++)
        if (kernel_of(run)->searched && kind == JOB_MEASURE) {
            run->search = search_identity(search_space_digest(c->list->sweep, kernel_of(run)).text,
                                          run->fingerprint.text);
            run->evaluation = 1;
        }
    return task;
}

void task_free(Task *task) {
    g_ptr_array_unref(task->searches);
    g_free(task->runs);
    g_free(task);
}

RunState *task_add(Task *task, size_t first, const KernelBuild *build, int evaluation) {
    task->runs = g_renew(RunState, task->runs, task->count + 1);
    task->runs[task->count++] =
        (RunState){build, .pending = true, .search = task->runs[first].search,
                   .evaluation = evaluation, .search_s = NAN};
    task->pending++;
    set_fingerprints(task, task->count - 1);
    return &task->runs[task->count - 1];
}

double task_least_time(const Task *task, const Kernel *kernel) {
    double least = INFINITY;
    for (const RunState *run = task->runs; run < task->runs + task->count; run++)
        if (run->ok && kernel_of(run) == kernel)
            least = fmin(least, run->time);
    return least;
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
    run->baseline_time = baseline_time;
    run->winner = result->winner;
    if (result->search == run->search)
        run->search_s = metrics_get(&result->metrics, METRIC_SEARCH);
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
        changed |= outdated && *run->build->object && run->evaluation <= 1;
        if (outdated || (retry && is_worth_retrying(result))) {
            baseline_pending |= task->runs[i].baseline && result;
            continue;
        }
        take_result(run, result, fastest_baseline_in(result->group));
        run->order = result->group->time;
    }
    task->pending = 0;
    for (RunState *run = task->runs; run < task->runs + task->count; run++) {
        const Result *result = g_hash_table_lookup(current, label_of(run));
        bool has_other_company = run->ok && !same(result->group->company, task->company.text);
        bool is_planned = run->evaluation <= 1;
        if (run->ok && is_planned && (baseline_pending || (changed && has_other_company))) {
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

static double usual_baseline_time(const Task *task) {
    g_autofree double *times = g_new(double, task->count);
    size_t count = 0;
    for (const RunState *run = task->runs; run < task->runs + task->count; run++)
        if (run->ok && isfinite(run->baseline_time))
            times[count++] = run->baseline_time;
    return count ? median_of(times, count) : 1;
}

/* The higher is the better tuning. The baseline beside it takes out the machine's drift, but one
 * that was held up must not make it look fast. */
static double score_of(const RunState *run, double usual_baseline) {
    const double most_drift = 1.05;
    if (isnan(run->baseline_time))
        return usual_baseline / run->time;
    return fmin(run->baseline_time, most_drift * usual_baseline) / run->time;
}

/* A kernel's best run, with the sum of its rivals' marks. That is 0 where there is nothing to
 * measure again: a winner stands while it has the same rivals, none with a newer time. */
static Pick winner_of(const Task *task, const Kernel *kernel) {
    const RunState *best = NULL, *newest = NULL;
    const double usual = usual_baseline_time(task);
    size_t rivals = 0;
    int64_t marks = kernel->searched ? search_mark(task->c->list->sweep, kernel) : 0;
    for (const RunState *run = task->runs; run < task->runs + task->count; run++) {
        if (!run->ok || kernel_of(run) != kernel)
            continue;
        rivals++;
        marks += rival_mark(label_of(run));
        if (!best || score_of(run, usual) > score_of(best, usual))
            best = run;
        if (!newest || run->order > newest->order)
            newest = run;
    }
    bool is_contested = rivals > 1 || (rivals && kernel->searched);
    return is_contested && newest->winner != marks ? (Pick){best - task->runs, false, marks}
                                                   : (Pick){0};
}

bool task_has_winner(const Task *task, const Kernel *kernel) {
    return isfinite(task_least_time(task, kernel)) && !winner_of(task, kernel).winner;
}

static void add_winners(const Task *task, Selection *selection) {
    FOR_EACH(const Kernel, kernel, task->c->list->sweep->kernels) {
        Pick winner = kernel->parameters ? winner_of(task, kernel) : (Pick){0};
        if (winner.winner && selection->count < room_of(task))
            selection->picks[selection->count++] = winner;
    }
}

static void add_reference(const Task *task, Selection *selection) {
    const RunState *fastest = NULL;
    for (size_t i = 0; i < task->count; i++)
        if (task->runs[i].ok && task->runs[i].baseline &&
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
            if (task->runs[i].pending && task->runs[i].baseline == baselines)
                selection.picks[selection.count++] = (Pick){i};
    if (task->kind == JOB_CHECK)
        return selection;
    if (!selection.count && !task->searches->len)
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
