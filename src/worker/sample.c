/* The one sampling loop. It times a trial's runs in rounds, in a new order each round, so that
 * drift hits all alike. */
#include "base/random.h"
#include "worker/trial.h"

#include <math.h>

enum { FEWEST_SAMPLES = 3, ENOUGH_FOR_INTERVAL = 6 };

/* A kernel that has just changed its pace shows it only in its newest samples. */
void entry_estimate(const Trial *trial, Entry *entry) {
    const double *samples = (double *)entry->samples->data;
    const size_t count = entry->samples->len, newest = count / 6;
    entry->time = estimate_median(samples, count, entry->resolution);
    if (newest >= FEWEST_SAMPLES) {
        double lately = estimate_median(samples + count - newest, newest, entry->resolution).value;
        double width = entry->time.high - entry->time.low;
        if (fabs(lately - entry->time.value) > 2 * width) {
            entry->time.low = fmin(entry->time.low, lately);
            entry->time.high = fmax(entry->time.high, lately);
        }
    }
    entry->settled = estimate_is_within(entry->time, trial->job->settings.measure.tolerance);
}

static bool is_spent(const Trial *trial, const Entry *entry) {
    const Measure *measure = &trial->job->settings.measure;
    const guint taken = entry->samples->len;
    if (measure->samples)
        return taken >= measure->samples;
    double budgets = taken < ENOUGH_FOR_INTERVAL ? trial->runner->first_budgets : 1;
    bool is_out_of_time = taken >= FEWEST_SAMPLES && entry->spent >= budgets * measure->budget;
    return is_out_of_time || taken >= trial->runner->most_samples;
}

/* Whether a search's tuning cannot win: even its quickest sample is far behind the best so far. */
static bool is_clearly_slow(const Trial *trial, const Entry *entry) {
    const double margin = 1.25;
    double best = entry->run->rival_time, quickest = INFINITY;
    if (isnan(best) || entry->samples->len < FEWEST_SAMPLES || trial->job->settings.measure.samples)
        return false;
    FOR_EACH(const Entry, other, trial->entries)
        if (!other->out && other->run->kernel == entry->run->kernel)
            best = fmin(best, other->time.value);
    for (guint i = 0; i < entry->samples->len; i++)
        quickest = fmin(quickest, g_array_index(entry->samples, double, i));
    return quickest > margin * best;
}

/* A ratio is fair only if both sides saw the same stretch of time, in the same company. So the
 * fastest baseline goes on while any run is unsettled, and every run goes on while that baseline
 * is.
 */
static GPtrArray *still_sampling(const Trial *trial, int rounds) {
    bool too_early = rounds < trial->runner->least_rounds || trial->job->settings.measure.samples;
    bool any_unsettled = false, all_dropped = true;
    const Entry *baseline = NULL;
    FOR_EACH(Entry, entry, trial->entries) {
        entry->dropped |= !entry->stopped && !entry->out && is_clearly_slow(trial, entry);
        entry->stopped |= entry->out || entry->dropped || is_spent(trial, entry);
        any_unsettled |= !entry->stopped && !entry->settled;
        all_dropped &= entry->dropped || entry->run->reference;
        bool is_faster = !baseline || entry->time.value < baseline->time.value;
        if (!entry->out && entry->run->baseline && is_faster)
            baseline = entry;
    }
    bool baseline_unsettled = baseline && !baseline->stopped && !baseline->settled;
    GPtrArray *active = g_ptr_array_new();
    FOR_EACH(Entry, entry, trial->entries) {
        bool is_needed = entry == baseline ? any_unsettled : baseline_unsettled;
        entry->stopped |= all_dropped || (!too_early && entry->settled && !is_needed);
        if (!entry->stopped)
            g_ptr_array_add(active, entry);
    }
    return active;
}

void entries_shuffle(GPtrArray *entries) {
    static Random random;
    for (guint i = entries->len; i > 1; i--) {
        const uint64_t other = random_below(&random, i);
        void *last = entries->pdata[i - 1];
        entries->pdata[i - 1] = entries->pdata[other];
        entries->pdata[other] = last;
    }
}

static bool take_turn(Trial *trial, Entry *entry, GError **error) {
    double start = seconds_now();
    if (!trial->runner->take_turn(trial, entry, error))
        return false;
    entry->spent += seconds_now() - start;
    entry_estimate(trial, entry);
    return true;
}

void trial_sample(Trial *trial) {
    for (int rounds = 0; !trial_is_over(trial); rounds++) {
        g_autoptr(GPtrArray) active = still_sampling(trial, rounds);
        if (!active->len)
            return;
        if (trial->runner->begin_round)
            trial->runner->begin_round(trial, active);
        entries_shuffle(active);
        FOR_EACH(Entry, entry, active)
            trial_step(trial, entry, "a timed call", take_turn);
    }
}
