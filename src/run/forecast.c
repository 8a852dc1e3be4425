#include "run/forecast.h"

#include "plan/tunings.h"
#include "run/series.h"

#include <math.h>

/* Of runs that are built, and of those that a search must build first. */
static Effort effort_of(const Task *task, double built_runs, double unbuilt_runs, bool loads) {
    const Sweep *sweep = task->c->list->sweep;
    const double runs = built_runs + unbuilt_runs;
    const double call = fmin(case_work(task->c), sweep->cutoff);
    Effort effort = {.sampling = runs * case_sampling_seconds(task->c, call) +
                                 unbuilt_runs * case_compile_seconds(task->c),
                     .handling = runs * CHECKED_CALLS * call};
    /* A program's load is its build, which is over by now. */
    if (loads && runs > 0 && !sweep->workload->planning.programs)
        effort.handling += task->batch->load_seconds;
    return effort;
}

Effort forecast_effort(const Task *task, const Selection *selection, bool loads) {
    int built = 0, chosen_by_search = 0;
    for (const Pick *pick = selection->picks; pick < selection->picks + selection->count; pick++) {
        if (task->runs[pick->run].evaluation > 1 && !pick->winner)
            chosen_by_search++;
        else if (!pick->reference)
            built++;
    }
    return effort_of(task, built, chosen_by_search, loads);
}

static double search_seconds_left(const Task *task, Kernel *kernel) {
    const Sweep *sweep = task->c->list->sweep;
    double tried = 0, spent = 0;
    for (const RunState *run = task->runs; run < task->runs + task->count; run++)
        if (run->build->variant->kernel == kernel) {
            tried++;
            spent = fmax(spent, run->search_s);
        }
    if (tried == 0 || task_has_winner(task, kernel))
        return 0;
    g_auto(Tunings) tunings = tunings_of(kernel, sweep, task->c);
    const double untried = fmin((double)sweep->search.tunings, tunings.space.size) - tried;
    const double for_all = pace_seconds(task->pace, effort_of(task, 0, untried, false));
    return fmax(0, fmin(for_all, sweep->search.seconds - spent));
}

static int count_runs_to_measure(const Task *task) {
    int count = 0;
    for (const RunState *run = task->runs; run < task->runs + task->count; run++) {
        g_autofree char *too_slow = limits_cut_off(task->limits, task->c, run->build->variant);
        count += run->pending && !run->build->failure && !too_slow;
    }
    return count;
}

/* The pace is learnt from all kernels, but those that make it slow drop out at the cutoff. */
static double seconds_of_runs(const Task *task, int runs, bool loads) {
    const Sweep *sweep = task->c->list->sweep;
    const double at_pace = pace_seconds(task->pace, effort_of(task, runs, 0, loads));
    if (!task->c->series || runs == 0)
        return at_pace;
    const double sampling =
        fmax(sweep->settings.measure.budget, case_sampling_seconds(task->c, sweep->cutoff));
    const double loading =
        pace_seconds(task->pace, (Effort){.handling = loads ? task->batch->load_seconds : 0});
    return fmin(at_pace, loading + runs * (sampling + CHECKED_CALLS * sweep->cutoff));
}

double forecast_seconds_left(const Task *task, bool loads) {
    if (limits_have_ended(task->limits, task->c) || case_is_beyond_reach(task->c))
        return 0;
    const int runs = count_runs_to_measure(task);
    int winners = 0;
    double searching = 0;
    FOR_EACH(Kernel, kernel, task->c->list->sweep->kernels) {
        if (kernel->device != task->c->device)
            continue;
        winners += runs > 0 && (kernel->searched || kernel->variants->len > 1);
        if (kernel->searched && task->searches->len)
            searching += search_seconds_left(task, kernel);
    }
    return searching + seconds_of_runs(task, runs + winners, loads);
}
