#include "run/searching.h"

#include "base/process.h"
#include "base/resources.h"
#include "plan/tunings.h"
#include "search/search.h"

#include <math.h>

/* A search learns most from few tunings at a time, but a GPU's compiler keeps many cores busy. */
enum { FEW_AT_ONCE = 2, MOST_BORROWED = 4 };

typedef struct {
    size_t first; /* its planned run */
    Tunings tunings;
    Search *search;      /* NULL until its turn comes */
    GPtrArray *building; /* the builds of tunings that are chosen, and have no run yet */
    Values values[MOST_TUNED];
    double start; /* by seconds_awake, as if it had never been stopped */
} Searching;

static void searching_free(Searching *searching) {
    g_clear_pointer(&searching->search, search_free);
    g_clear_pointer(&searching->building, g_ptr_array_unref);
    tunings_clear(&searching->tunings);
    g_free(searching);
}

static Kernel *kernel_of(const RunState *run) {
    return (Kernel *)run->build->variant->kernel;
}

static const KernelBuild *build_for(const Task *task, Builds *builds, Tunings *tunings) {
    return builds_get(builds, task->c, tunings_variant(tunings),
                      member_text(task->device, "target"));
}

static bool choose_values(Tunings *tunings, const json_t *values) {
    int choice[MOST_TUNED];
    for (size_t p = 0; p < tunings->kernel->parameters; p++) {
        const Dimension *parameter = &tunings->kernel->tune[p];
        if (!g_ptr_array_find(parameter->values, intern(member_text(values, parameter->key)),
                              (guint *)&choice[p]))
            return false;
    }
    return tunings_choose(tunings, choice);
}

static void recall_one(Task *task, size_t first, Builds *builds, const GPtrArray *groups) {
    g_auto(Tunings) tunings =
        tunings_of(kernel_of(&task->runs[first]), task->c->list->sweep, task->c);
    g_autoptr(GHashTable) labels = g_hash_table_new(NULL, NULL);
    g_hash_table_add(labels, (char *)task->runs[first].build->variant->label);
    FOR_EACH(const Group, group, groups)
        for (const Result *result = group->results; result < group->results + group->count;
             result++)
            if (result->search == task->runs[first].search &&
                same(group->device_name, member_text(task->device, "name")) &&
                g_hash_table_add(labels, (char *)result->label) &&
                choose_values(&tunings, result->values))
                task_add(task, first, build_for(task, builds, &tunings),
                         (int)g_hash_table_size(labels));
}

void searching_recall(Task *task, Builds *builds, const Journal *journal) {
    const GPtrArray *groups = g_hash_table_lookup(journal->groups, task->c->id.text);
    for (size_t i = 0; groups && i < task->c->list->variants->len; i++)
        if (task->runs[i].evaluation)
            recall_one(task, i, builds, groups);
}

void searching_open(Task *task) {
    g_ptr_array_set_free_func(task->searches, (GDestroyNotify)searching_free);
    for (size_t i = 0; i < task->c->list->variants->len; i++)
        if (task->runs[i].evaluation && !task_has_winner(task, kernel_of(&task->runs[i])))
            g_ptr_array_add(task->searches, g_memdup2(&(Searching){i}, sizeof(Searching)));
}

static bool allows(const int *tuning, void *tunings) {
    return tunings_choose(tunings, tuning);
}

/* To the search, a parameter that is zipped to another has only one value. */
static void as_searched(const Searching *searching, const Variant *variant, int *tuning) {
    for (size_t p = 0; p < variant->kernel->parameters; p++)
        tuning[p] = searching->values[p].count > 1 ? variant->choice[p] : 0;
}

static void begin(const Task *task, Searching *searching) {
    Kernel *kernel = kernel_of(&task->runs[searching->first]);
    const Sweep *sweep = task->c->list->sweep;
    double spent = 0;
    for (const RunState *run = task->runs; run < task->runs + task->count; run++)
        if (kernel_of(run) == kernel && run->evaluation > 1)
            spent = fmax(spent, run->search_s);
    searching->start = seconds_awake() - spent;
    searching->building = g_ptr_array_new();
    searching->tunings = tunings_of(kernel, sweep, task->c);
    for (size_t p = 0; p < kernel->parameters; p++) {
        bool leads = searching->tunings.space.factors[p].leader == p;
        searching->values[p] =
            (Values){leads ? (int)kernel->tune[p].values->len : 1, kernel->tune[p].numbers};
    }
    const SearchSpace space = {searching->values, (int)kernel->parameters, allows,
                               &searching->tunings};
    searching->search = search_new(&space, sweep->search.seed);
}

static double speed_of(const RunState *run) {
    if (run->pending)
        return NAN;
    return run->ok ? 1 / run->time : 0;
}

static void tell_results(const Task *task, Searching *searching) {
    int tuning[MOST_TUNED];
    for (const RunState *run = task->runs; run < task->runs + task->count; run++)
        if (kernel_of(run) == searching->tunings.kernel) {
            as_searched(searching, run->build->variant, tuning);
            search_tell(searching->search, tuning, speed_of(run));
        }
}

static int count_runs(const Task *task, const Searching *searching) {
    int count = 0;
    for (const RunState *run = task->runs; run < task->runs + task->count; run++)
        count += kernel_of(run) == searching->tunings.kernel;
    return count;
}

/* A kernel's winners on the last few cases. They are good guesses, and one may be best overall. */
static GPtrArray *winners_of(const Task *task, const Kernel *kernel) {
    if (!g_hash_table_contains(task->winners, kernel))
        g_hash_table_insert(task->winners, (void *)kernel, g_ptr_array_new());
    return g_hash_table_lookup(task->winners, kernel);
}

static void note_winner(const Task *task, const Kernel *kernel) {
    GPtrArray *winners = winners_of(task, kernel);
    const double least = task_least_time(task, kernel);
    for (const RunState *run = task->runs; run < task->runs + task->count; run++)
        if (run->ok && kernel_of(run) == kernel && run->time == least &&
            !g_ptr_array_find(winners, run->build->variant, NULL))
            g_ptr_array_add(winners, (Variant *)run->build->variant);
    if (winners->len > MOST_BORROWED) /* the oldest stays, since it has been on most cases */
        g_ptr_array_remove_index(winners, 1);
}

static int borrow_winners(const Task *task, Searching *searching, int wanted, int *tunings) {
    const Kernel *kernel = searching->tunings.kernel;
    int count = 0;
    FOR_EACH(const Variant, variant, winners_of(task, kernel)) {
        int *tuning = tunings + (size_t)count * kernel->parameters;
        if (count == wanted)
            break;
        as_searched(searching, variant, tuning);
        if (!search_knows(searching->search, tuning) && allows(tuning, &searching->tunings)) {
            search_tell(searching->search, tuning, NAN);
            count++;
        }
    }
    return count;
}

static int most_building(const Task *task, const RunState *first) {
    bool compiles_slowly =
        task->c->device == GPU && first->build->own && !kernel_is_python(kernel_of(first));
    return compiles_slowly ? CLAMP(usable_processors(), FEW_AT_ONCE, GROUP_RUNS) : FEW_AT_ONCE;
}

/* How many more tunings to choose now. Each is chosen without the results of those that are not yet
 * measured, so these stay few: enough to keep the compilers at work while some are timed. */
static int room_for_tunings(const Task *task, const Searching *searching) {
    const int most = most_building(task, &task->runs[searching->first]);
    const int most_unmeasured = most + MAX(most / 2, FEW_AT_ONCE);
    return MIN(most, most_unmeasured - (int)task->pending) - (int)searching->building->len;
}

/* So many failures in a row have a cause that no tuning will mend. */
static bool is_hopeless(const Task *task, const Searching *searching, int tried) {
    return tried >= MOST_FAILED_TUNINGS && isinf(task_least_time(task, searching->tunings.kernel));
}

static int propose(const Task *task, Searching *searching, int *tunings) {
    const SearchLimits *limits = &task->c->list->sweep->search;
    const int tried = count_runs(task, searching) + (int)searching->building->len;
    const int wanted = (int)MIN(limits->tunings - tried, room_for_tunings(task, searching));
    const bool is_late = seconds_awake() > searching->start + limits->seconds;
    if (wanted <= 0 || is_late || is_hopeless(task, searching, tried))
        return 0;
    tell_results(task, searching);
    int count = borrow_winners(task, searching, wanted, tunings);
    if (count < wanted)
        count += search_propose(searching->search, wanted - count,
                                tunings + (size_t)count * searching->tunings.kernel->parameters);
    return count;
}

bool searching_choose(Task *task, Builds *builds, GError **error) {
    Searching *searching = task->searches->pdata[0];
    if (!searching->search)
        begin(task, searching);
    const Kernel *kernel = searching->tunings.kernel;
    int tunings[GROUP_RUNS * MOST_TUNED];
    const int count = propose(task, searching, tunings);
    for (int i = 0; i < count; i++) {
        tunings_choose(&searching->tunings, tunings + (size_t)i * kernel->parameters);
        g_ptr_array_add(searching->building, (void *)build_for(task, builds, &searching->tunings));
    }
    if (!searching->building->len && !task->pending) {
        note_winner(task, kernel);
        g_ptr_array_remove_index(task->searches, 0);
    }
    return !count || builds_look_up(builds, error);
}

static bool is_any_complete(const GPtrArray *building) {
    FOR_EACH(const KernelBuild, build, building)
        if (builds_is_complete(build))
            return true;
    return false;
}

bool searching_collect(Task *task, Builds *builds, GError **error) {
    Searching *searching = task->searches->len ? task->searches->pdata[0] : NULL;
    if (!searching || !searching->search || !searching->building->len)
        return true;
    GPtrArray *building = searching->building;
    while (!task->pending && !is_any_complete(building) && !stop_signal())
        if (!builds_advance(builds, true, error))
            return false;
    if (!builds_sources_hold(task->runs[searching->first].build))
        return fail_as(
            error, ERROR_USAGE,
            "the source of %s has changed during its search; the same command starts that anew",
            searching->tunings.kernel->name);
    for (guint i = 0; i < building->len && !stop_signal();) {
        if (builds_is_complete(building->pdata[i]))
            task_add(task, searching->first, g_ptr_array_remove_index(building, i),
                     count_runs(task, searching) + 1);
        else
            i++;
    }
    return true;
}

void searching_describe(const Task *task, const RunState *run, Result *result) {
    if (!run->evaluation)
        return;
    const Searching *searching = task->searches->len ? task->searches->pdata[0] : NULL;
    bool is_now = searching && searching->search && searching->tunings.kernel == kernel_of(run);
    double seconds = run->search_s;
    if (isnan(seconds))
        seconds = is_now ? seconds_awake() - searching->start : 0;
    result->search = run->search;
    result->values = variant_tuning(run->build->variant);
    metrics_set(&result->metrics, METRIC_EVALUATION, "", run->evaluation);
    metrics_set(&result->metrics, METRIC_SEARCH, "", seconds);
}
