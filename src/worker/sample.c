/* Times the kernels of a trial in rounds, in a new order each round, so that drift hits all alike.
 *
 * Where a kernel's own buffers land can move its time by more than the noise between samples. So a
 * kernel that is quick to prepare is prepared anew each round, which makes placement part of the
 * noise that its interval shows, instead of a bias that it hides. */
#include "base/random.h"
#include "worker/trial.h"

#include <math.h>

enum { FEWEST_SAMPLES = 3, MOST_SAMPLES = 2000 };

/* The first prepare step may pay for loading a library, so a slower one gets a second chance. */
static const double QUICK_PREPARE = 0.01, QUICK_FIRST_PREPARE = 0.25;
static const double NEEDS_NO_WARMING = 0.1, LOOK_EVERY = 0.5;

static bool step_calibrate(Trial *trial, Entry *entry, GError **error) {
    return timer_calibrate(&entry->timer, &entry->time.value, error) &&
           bench_intact(trial->bench, instance_buffers(entry->instance), error);
}

static bool step_prepare_again(Trial *trial, Entry *entry, GError **error) {
    double start = seconds_now();
    bool ready = step_prepare(trial, entry, error);
    entry->spent += seconds_now() - start;
    return ready;
}

/* Few, so that the samples spread over many placements: a round for each batch of the interval at
 * least. Cold replays are noisy and cheap, and hot ones hardly differ within a turn. */
static guint turn_length(const Trial *trial, const Entry *entry) {
    guint taken = entry->samples->len, wanted = (guint)member_integer(trial->measure, "samples");
    if (wanted)
        return MIN((wanted + STATISTICS_BATCHES - 1) / STATISTICS_BATCHES, wanted - taken);
    double affordable = member_number(trial->measure, "budget") /
                        (entry->time.value * entry->timer.calls) / STATISTICS_BATCHES / 4;
    return (guint)fmax(1, fmin(affordable, !trial->recorded ? 3 : trial->cold ? MOST_REPLAYS : 2));
}

static bool step_turn(Trial *trial, Entry *entry, GError **error) {
    double start = seconds_now(), seconds[MOST_REPLAYS];
    Timer *timer = &entry->timer;
    bool quick = entry->time.value < NEEDS_NO_WARMING;
    if (!timer_bind(timer,
                    error)) /* anew for all, so that none has an older recording than another */
        return false;
    if (!trial->cold && timer->backend->vacate && trial->bench->guards)
        timer->backend->vacate();
    /* Other kernels have used the caches since. A hot replay warms itself; a cold one needs its
     * first launch behind it. */
    if (quick && (trial->cold == trial->recorded || timer->restore->bytes) &&
        !timer_sample(timer, 1, seconds, error))
        return false;
    for (guint left = turn_length(trial, entry), count; left; left -= count) {
        count = MIN(left, quick ? MOST_REPLAYS : 1);
        trial->board->since = seconds_now();
        if (!timer_sample(timer, (int)count, seconds, error))
            return false;
        g_array_append_vals(entry->samples, seconds, count);
    }
    entry->time = estimate_median((double *)entry->samples->data, entry->samples->len,
                                  timer_resolution(timer));
    entry->settled = estimate_is_within(entry->time, member_number(trial->measure, "tolerance"));
    bool intact = bench_intact(trial->bench, instance_buffers(entry->instance), error);
    entry->spent += seconds_now() - start;
    return intact;
}

static bool is_spent(const Trial *trial, const Entry *entry) {
    guint taken = entry->samples->len, wanted = (guint)member_integer(trial->measure, "samples");
    if (wanted)
        return taken >= wanted;
    return taken >= MOST_SAMPLES ||
           (taken >= FEWEST_SAMPLES && entry->spent >= member_number(trial->measure, "budget"));
}

/* A ratio is fair only if both sides saw the same stretch of time, in the same company. So the
 * fastest baseline goes on while any kernel is unsettled, and every kernel goes on while that
 * baseline is. */
static GPtrArray *still_sampling(const Trial *trial, int rounds) {
    bool early = rounds < STATISTICS_BATCHES || member_integer(trial->measure, "samples"),
         any_unsettled = false;
    const Entry *baseline = NULL;
    FOR_EACH(Entry, entry, trial->entries) {
        entry->stopped |= !entry->instance || is_spent(trial, entry);
        any_unsettled |= !entry->stopped && !entry->settled;
        if (entry->instance && entry_is(entry, "baseline") &&
            (!baseline || entry->time.value < baseline->time.value))
            baseline = entry;
    }
    GPtrArray *active = g_ptr_array_new();
    FOR_EACH(Entry, entry, trial->entries) {
        bool needed = entry == baseline ? any_unsettled
                                        : baseline && !baseline->stopped && !baseline->settled;
        entry->stopped |= !early && entry->settled && !needed;
        if (!entry->stopped)
            g_ptr_array_add(active, entry);
    }
    return active;
}

static void shuffle(GPtrArray *entries) {
    static Random random;
    for (guint i = entries->len; i > 1; i--) {
        void **other = &entries->pdata[random_below(&random, i)], *last = entries->pdata[i - 1];
        entries->pdata[i - 1] = *other;
        *other = last;
    }
}

static void run_round(Trial *trial, GPtrArray *active) {
    g_autoptr(GPtrArray) moving = g_ptr_array_new();
    FOR_EACH(Entry, entry, active)
        if (entry->samples->len &&
            entry->prepare_s < (entry->prepares > 1 ? QUICK_PREPARE : QUICK_FIRST_PREPARE) &&
            trial_step(trial, entry, "release", step_release))
            g_ptr_array_add(moving, entry);
    shuffle(moving);
    FOR_EACH(Entry, entry, moving)
        trial_step(trial, entry, "prepare", step_prepare_again);
    shuffle(active);
    FOR_EACH(Entry, entry, active)
        trial_step(trial, entry, "a timed call", step_turn);
}

void trial_sample(Trial *trial) {
    const Backend *backend = trial->bench->backend;
    FOR_EACH(Entry, entry, trial->entries)
        trial_step(trial, entry, "a timed call", step_calibrate);
    double looked = seconds_now();
    for (int rounds = 0; !trial->fault; rounds++) {
        g_autoptr(GPtrArray) active = still_sampling(trial, rounds);
        if (backend->disturbances && (!active->len || seconds_now() > looked + LOOK_EVERY)) {
            trial->disturbances |= backend->disturbances();
            looked = seconds_now();
        }
        if (!active->len)
            return;
        run_round(trial, active);
    }
}
