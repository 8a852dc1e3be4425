#include "run/blame.h"

#include "base/process.h"
#include "run/series.h"

static void set_build_failure(Result *result, const KernelBuild *build) {
    result_set_error(result, build->failure);
    result->log = build->log;
    result->note = build->note;
    result->fault.step = build->stage;
    result->fault.file = build->place.file ? build->place.file : "";
    result->fault.line = build->place.line;
}

/* Returns whether the run has a result without being sent. */
static bool refuse_run(const Task *task, const RunState *run, Result *result) {
    g_autofree char *too_slow =
        run->pending ? limits_cut_off(task->limits, task->c, run->build->variant) : NULL;
    if (too_slow) {
        result->deferred = false;
        result->status = STATUS_SKIPPED;
        result->reason = intern(too_slow);
        result->cutoff = task->c->list->sweep->cutoff;
    } else if (run->build->failure)
        set_build_failure(result, run->build);
    return !result->deferred;
}

Group *blame_before_sending(const Recorder *recorder, const Task *task,
                            const Selection *selection) {
    g_autoptr(Group) group = group_new(selection->count);
    g_autoptr(GError) problem = NULL;
    bool any = false;
    for (size_t i = 0; i < selection->count; i++)
        any |= refuse_run(task, &task->runs[selection->picks[i].run], &group->results[i]);
    if (!any && recorder_check_files(recorder, task->c, &problem))
        return NULL;
    for (size_t i = 0; problem && i < selection->count; i++)
        result_set_error(&group->results[i], problem);
    return g_steal_pointer(&group);
}

static size_t count_suspects(const Selection *selection) {
    return selection->count - selection->picks[0].reference;
}

static GError *error_of(const Death *death, const char *step, bool of_kernel, bool of_workload) {
    g_autofree char *end = process_describe(death->wait_status);
    ErrorCode code = of_workload ? ERROR_WORKLOAD : death->code;
    const char *who = of_kernel || of_workload ? "it" : "the worker";
    GError *error = NULL;
    if (death->cause)
        error_set(&error, code, "%s, during %s", death->cause, step);
    else
        error_set(&error, code, "%s %s, during %s", who, end, step);
    return error;
}

/* A death outside the kernels may be owed to any that the worker has run. So the job is tried in a
 * new worker, and then a kernel at a time. */
Group *blame_for_death(Task *task, const Selection *selection, const Death *death) {
    const Activity *activity = &death->activity;
    bool of_kernel = activity->actor >= 0 && activity->actor < (int)selection->count;
    bool may_be_spoilt = !of_kernel && death->code == ERROR_CRASHED;
    if (may_be_spoilt && death->was_used)
        return NULL;
    if (may_be_spoilt && activity->ran_kernels && count_suspects(selection) > 1) {
        task->one_at_a_time = true;
        return NULL;
    }
    bool is_own_workload = task->c->list->sweep->workload->source != NULL;
    bool of_workload = activity->actor == ACTOR_WORKLOAD && is_own_workload;
    g_autofree char *step = g_strndup(activity->step, sizeof activity->step);
    g_autoptr(GError) error = error_of(death, step, of_kernel, of_workload);
    Group *group = group_new(selection->count);
    for (int i = 0; i < (int)selection->count; i++) {
        const bool is_blamed = of_kernel ? i == activity->actor : !selection->picks[i].reference;
        if (!is_blamed)
            continue;
        result_set_error(&group->results[i], error);
        group->results[i].fault.step = intern(step);
    }
    return group;
}
