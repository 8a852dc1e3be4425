/* Takes a job's kernels through their checks and their turns.
 *
 * Where a kernel's own buffers land can move its time by more than the noise between samples. So a
 * kernel that is quick to prepare is prepared anew each round, which makes placement part of the
 * noise that its interval shows, instead of a bias that it hides. */
#include "worker/functions.h"

#include "device/cores.h"
#include "worker/ceilings.h"
#include "worker/checks.h"
#include "worker/conduct.h"
#include "worker/profile.h"

#include <math.h>

/* The first prepare step may pay for loading a library, so a slower one gets a second chance. */
static const double QUICK_PREPARE = 0.01, QUICK_FIRST_PREPARE = 0.25;
static const double NEEDS_NO_WARMING = 0.1, LOOK_EVERY = 0.5, LONGEST_WARM_UP = 0.25;
static const size_t MOST_LEAKED_BYTES = 256 << 20;

#define TIMED_CALL "in a timed call: "

/* A user's kernel may start slowly: it may compile, tune itself or grow a pool. So on a CPU it
 * first works for a while, once in each worker. Of a search's tunings, only the winner does. */
static bool warm_up(Trial *trial, Entry *entry, GError **error) {
    static GHashTable *warm; /* the objects that have */
    const Measure *measure = &trial->job->settings.measure;
    if (!warm)
        warm = g_hash_table_new(NULL, NULL);
    if (entry->run->built_in || !isnan(entry->run->rival_time) || !trial->job->threads ||
        measure->samples || entry->time.value > LONGEST_WARM_UP ||
        !g_hash_table_add(warm, (char *)entry->run->object))
        return true;
    Timer hot = kernel_of(entry)->timer;
    hot.cold = false;
    double seconds, end = seconds_now() + fmin(LONGEST_WARM_UP, measure->budget / 2);
    while (seconds_now() < end)
        if (!timer_sample(&hot, 1, &seconds, error))
            return false;
    return true;
}

static bool calibrate(Trial *trial, Entry *entry, GError **error) {
    LoadedKernel *kernel = kernel_of(entry);
    trial_settle(trial);
    if (trial->job->threads) /* or another pool's spinning would leave every sample too short */
        cores_quieten();
    if (!timer_calibrate(&kernel->timer, &entry->time.value, error) ||
        !warm_up(trial, entry, error))
        return false;
    entry->resolution = timer_resolution(&kernel->timer);
    entry->result->calls = kernel->timer.calls;
    return instance_check_guards(kernel->instance, error);
}

static bool prepare_again(Trial *trial, Entry *entry, GError **error) {
    double start = seconds_now();
    bool ready = kernel_prepare(trial, entry, error);
    entry->spent += seconds_now() - start;
    return ready;
}

static bool is_worth_moving(const Entry *entry) {
    const LoadedKernel *kernel = kernel_of(entry);
    if (entry->out || !entry->samples->len ||
        instance_leaked_bytes(kernel->instance) > MOST_LEAKED_BYTES / 16)
        return false;
    return kernel->prepare_s < (kernel->prepares > 1 ? QUICK_PREPARE : QUICK_FIRST_PREPARE);
}

static void look_for_disturbances(Calling *calling) {
    if (calling->bench->backend->disturbances)
        calling->disturbances |= calling->bench->backend->disturbances();
    calling->looked = seconds_now();
}

static void begin_round(Trial *trial, const GPtrArray *active) {
    if (seconds_now() > calling_of(trial)->looked + LOOK_EVERY)
        look_for_disturbances(calling_of(trial));
    g_autoptr(GPtrArray) moving = g_ptr_array_new();
    FOR_EACH(Entry, entry, active)
        if (is_worth_moving(entry) && trial_step(trial, entry, "release", kernel_release))
            g_ptr_array_add(moving, entry);
    entries_shuffle(moving);
    FOR_EACH(Entry, entry, moving)
        trial_step(trial, entry, "prepare", prepare_again);
}

/* Few, so that the samples spread over many placements: a round for each batch of the interval at
 * least. Cold replays are noisy and cheap, and hot ones hardly differ within a turn. */
static guint turn_length(const Trial *trial, const Entry *entry) {
    const Measure *measure = &trial->job->settings.measure;
    const Timer *timer = &kernel_of(entry)->timer;
    guint taken = entry->samples->len, wanted = (guint)measure->samples;
    if (wanted)
        return MIN((wanted + STATISTICS_BATCHES - 1) / STATISTICS_BATCHES, wanted - taken);
    double affordable =
        measure->budget / (entry->time.value * timer->calls) / STATISTICS_BATCHES / 4;
    double useful = 3;
    if (timer->recorded)
        useful = timer->cold ? MOST_REPLAYS : 2;
    return (guint)fmax(1, fmin(affordable, useful));
}

static bool take_samples(Trial *trial, Entry *entry, GError **error) {
    Timer *timer = &kernel_of(entry)->timer;
    double seconds[MOST_REPLAYS];
    bool is_quick = entry->time.value < NEEDS_NO_WARMING;
    /* Other kernels have used the caches since. A hot replay warms itself; a cold one needs its
     * first launch behind it. */
    bool needs_warming = timer->cold == timer->recorded || timer->restore->count;
    if (is_quick && needs_warming && !timer_sample(timer, 1, seconds, error))
        return false;
    for (guint left = turn_length(trial, entry), count; left; left -= count) {
        count = MIN(left, is_quick ? MOST_REPLAYS : 1);
        activity_begin(trial->activity, entry->index, trial->activity->step);
        if (!timer_sample(timer, (int)count, seconds, error))
            return false;
        g_array_append_vals(entry->samples, seconds, count);
    }
    return true;
}

/* The outputs are poisoned before a turn and judged after it, so the timed calls made them. */
static bool take_turn(Trial *trial, Entry *entry, GError **error) {
    Bench *bench = bench_of(trial);
    LoadedKernel *kernel = kernel_of(entry);
    trial_settle(trial);
    if (!timer_bind(&kernel->timer,
                    error)) /* anew, so that none has an older recording than another */
        return false;
    bench_poison(bench);
    if (!kernel->timer.cold && bench->backend->vacate && bench->guards)
        bench->backend->vacate();
    double start = seconds_now(), busy = trial->job->threads ? cores_busy_seconds() : 0;
    if (!take_samples(trial, entry, error))
        return false;
    if (trial->job->threads) {
        kernel->timed_processors += cores_busy_seconds() - busy;
        kernel->timed_wall += seconds_now() - start;
    }
    return kernel_judge_again(trial, entry, TIMED_CALL, error) &&
           instance_check_guards(kernel->instance, error) &&
           conduct_threads_sleep(trial, entry, error);
}

static bool measure_energy(Trial *trial, Entry *entry, GError **error) {
    double watts;
    trial_settle(trial);
    if (!timer_watts(&kernel_of(entry)->timer, &watts, error))
        return false;
    metrics_set(&entry->result->metrics, METRIC_ENERGY, "", watts * entry->time.value);
    return true;
}

/* The system counts each processor's time only in ticks. */
static void sample_and_watch_cores(Trial *trial) {
    const double tick = 0.01, tolerated = 0.25; /* of one processor */
    const double start = seconds_now(), before = cores_foreign_seconds();
    trial_sample(trial);
    double foreign = cores_foreign_seconds() - before - 3 * tick * (double)trial->job->threads;
    if (trial->job->threads && foreign > tolerated * (seconds_now() - start))
        trial->group->flags = flags_add(trial->group->flags, "shared-cpu");
}

static void time_kernels(Trial *trial) {
    bench_of(trial)->rotating = true;
    trial_step_all(trial, "a timed call", calibrate);
    calling_of(trial)->looked = seconds_now();
    sample_and_watch_cores(trial);
    if (!trial_is_over(trial))
        look_for_disturbances(calling_of(trial));
    trial_step_all(trial, "a timed call", conduct_keeps_to_threads);
    if (trial->job->settings.measure.energy)
        trial_step_all(trial, "measuring energy", measure_energy);
    bench_of(trial)->rotating = false;
}

static bool describe_and_release(Trial *trial, Entry *entry, GError **error) {
    kernel_describe(entry);
    if (bench_of(trial)->blind)
        entry_flag(entry, "blind");
    return kernel_release(trial, entry, error);
}

/* Returns whether kernels have leaked so much in this worker that it should make way for a new one.
 */
static bool unload_kernels(const Trial *trial) {
    static size_t leaked_bytes;
    FOR_EACH(Entry, entry, trial->entries) {
        g_autofree LoadedKernel *kernel = g_steal_pointer(&entry->state);
        if (kernel) {
            leaked_bytes += instance_leaked_bytes(kernel->instance);
            instance_free(kernel->instance);
        }
    }
    return leaked_bytes > MOST_LEAKED_BYTES;
}

static const Runner runner = {.in_worker = true,
                              .take_turn = take_turn,
                              .least_rounds = STATISTICS_BATCHES,
                              .most_samples = 2000,
                              .first_budgets = 1,
                              .begin_round = begin_round,
                              .withdraw = kernel_withdraw};

void functions_measure(const Job *job, Setup *setup, Group *group) {
    Bench *bench = setup->bench;
    const bool is_timed = job->kind == JOB_MEASURE;
    Calling calling = {bench, .cold = is_timed && same(member_text(job->axes, "cache"), "cold"),
                       .recorded =
                           bench->backend->record && same(job->settings.measure.timing, "graph")};
    Trial trial = trial_new(job, &runner, setup->activity, group, &calling);
    if (is_timed)
        ceilings_measure(setup, job, group);
    checks_before_timing(&trial);
    if (is_timed)
        time_kernels(&trial);
    checks_after_timing(&trial);
    if (is_timed && bench->copies == 1)
        trial_step_all(&trial, "calls on new input", conduct_time_on_new_data);
    if (is_timed)
        profile_kernels(&trial);
    trial_step_all(&trial, "release", describe_and_release);
    /* If it is over, nothing can be freed any more, and the activity says who is to blame. */
    bool is_over = trial_is_over(&trial), has_leaked = !is_over && unload_kernels(&trial);
    trial_conclude(&trial);
    group->timing = calling.recorded ? "graph" : "wall";
    if (is_over)
        return;
    activity_begin(setup->activity, ACTOR_HARNESS, "reporting");
    group->worn = has_leaked || (calling.has_counted && !job->threads);
    if (is_timed)
        ceilings_flag(setup, job, calling.disturbances, group);
}
