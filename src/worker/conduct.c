#include "worker/conduct.h"

#include "base/text.h"
#include "device/cores.h"

#include <math.h>

/* A gain of less than this share of a time is not looked into. */
static const double NEGLIGIBLE = 0.1;

static bool is_on_cpu(const Trial *trial) {
    return trial->job->threads > 0;
}

bool conduct_threads_sleep(Trial *trial, Entry *entry, GError **error) {
    if (!is_on_cpu(trial) || cores_quieten())
        return true;
    return fail(error,
                "a thread of its own still spins a second after its call, and would slow the "
                "other kernels; let idle threads sleep");
}

static bool is_too_busy(const Trial *trial, double processor_seconds, double seconds) {
    const double spare = 0.25; /* of a processor */
    return processor_seconds > seconds * ((double)trial->job->threads + spare);
}

/* A suspect gets a longer run of its own, since other threads' time is counted only at each tick.
 */
bool conduct_keeps_to_threads(Trial *trial, Entry *entry, GError **error) {
    const double tick = 0.01, long_enough = 0.2;
    LoadedKernel *kernel = kernel_of(entry);
    if (!is_on_cpu(trial))
        return true;
    double strays_before = cores_stray_seconds();
    double surely_busy = kernel->timed_processors - tick * (double)trial->job->threads;
    if (strays_before == 0 && !is_too_busy(trial, surely_busy, kernel->timed_wall))
        return true;
    trial_settle(trial);
    cores_quieten();
    strays_before = cores_stray_seconds();
    double start = seconds_now(), before = cores_busy_seconds(), sample;
    while (seconds_now() < start + long_enough)
        if (!timer_sample(&kernel->timer, 1, &sample, error))
            return false;
    double busy = cores_busy_seconds() - before, seconds = seconds_now() - start;
    if (cores_stray_seconds() - strays_before > NEGLIGIBLE * busy)
        return fail(error,
                    "it pins a thread to a core that the case does not have; use context->threads");
    if (!is_too_busy(trial, busy, seconds))
        return true;
    return fail(error, "it keeps %.1f processors busy, and the case has %s; use context->threads",
                busy / seconds, text_count(trial->job->threads, "thread").text);
}

bool conduct_host_is_idle(Trial *trial, Entry *entry, double seconds, GError **error) {
    const int attempts = 5;
    Timer *timer = &kernel_of(entry)->timer;
    double least = timer->host_excess;
    for (int i = 0; i < attempts && least > NEGLIGIBLE * seconds; i++) {
        if (!timer_bind(timer, error))
            return false;
        least = fmin(least, timer->host_excess);
    }
    if (least <= NEGLIGIBLE * seconds || !bench_of(trial)->guards)
        return true;
    return fail(error,
                "each call works for over %.3g s on the host, which the GPU's clock would miss; do "
                "that in ksweep_prepare, or set measure = { timing = \"wall\"; }",
                least);
}

/* Writes each output as poisoning it would, so that the caches hold the same either way. */
static void rewrite_outputs(const Bench *bench, void *spare, bool keep_values) {
    for (guint i = 0; i < bench->buffers->len; i++) {
        const Operand *operand = problem_operand(bench->problem, i);
        void *output = bench->bindings[0].device[i];
        if (operand->declared.role != KSWEEP_OUTPUT)
            continue;
        bench->backend->copy(spare, output, operand->bytes);
        if (keep_values)
            bench->backend->copy(output, spare, operand->bytes);
        else
            bench->backend->fill(output, GUARD_NAN, operand->bytes);
    }
}

typedef struct {
    double on_new, on_same; /* seconds */
} Pair;

/* Of the repeats, the last counts. */
static bool time_pair(Trial *trial, Entry *entry, void *spare, guint repeats, Pair *pair,
                      GError **error) {
    Bench *bench = bench_of(trial);
    Timer *timer = &kernel_of(entry)->timer;
    const DataSet data = bench_new_data(bench);
    rewrite_outputs(bench, spare, false);
    if (!bench_load(bench, data, error) || !timer_sample_first(timer, &pair->on_new, error))
        return false;
    for (guint i = 0; i < repeats; i++) {
        rewrite_outputs(bench, spare, true);
        if (!bench_load(bench, data, error) || !timer_sample_first(timer, &pair->on_same, error))
            return false;
    }
    return true;
}

static bool is_slower(double seconds, double than) {
    const double jitter = 0.3e-6; /* of one call's time */
    return seconds > than * (1 + NEGLIGIBLE) + jitter;
}

/* Leaves `on_new` empty unless the kernel is slower on new input. Noise only adds time, and can
 * make a few pairs look either way. So that takes both the quickest calls, and most pairs. */
static bool time_pairs(Trial *trial, Entry *entry, void *spare, GArray *on_new, GError **error) {
    const bool is_quick = entry->time.value < 0.1;
    const guint pairs = is_quick ? STATISTICS_BATCHES : STATISTICS_BATCHES / 2;
    const guint enough_alike = is_quick ? 3 : 2;
    Pair least = {INFINITY, INFINITY};
    guint alike = 0;
    bool is_cleared = false;
    while (on_new->len < pairs && !is_cleared) {
        /* Varied, or a kernel whose every other call is slow could be so on each new input. */
        const guint repeats = 1 + on_new->len % 2;
        Pair pair = {0};
        if (!time_pair(trial, entry, spare, repeats, &pair, error))
            return false;
        g_array_append_val(on_new, pair.on_new);
        least = (Pair){fmin(least.on_new, pair.on_new), fmin(least.on_same, pair.on_same)};
        alike += !is_slower(pair.on_new, pair.on_same);
        is_cleared = !is_slower(least.on_new, entry->time.value) || alike > pairs / 3 ||
                     (alike >= enough_alike && !is_slower(least.on_new, least.on_same));
    }
    if (is_cleared || !is_slower(least.on_new, least.on_same))
        g_array_set_size(on_new, 0);
    return true;
}

bool conduct_time_on_new_data(Trial *trial, Entry *entry, GError **error) {
    Bench *bench = bench_of(trial);
    if (!bench->guards || !is_slower(kernel_of(entry)->on_new_data, entry->time.value))
        return true;
    void *spare = bench->backend->allocate((size_t)bench_bytes(bench, KSWEEP_OUTPUT) + 1, NULL);
    if (!spare) {
        entry_flag(entry, "may-remember");
        return true;
    }
    g_autoptr(GArray) on_new = g_array_new(false, false, sizeof(double));
    trial_settle(trial);
    bool timed = time_pairs(trial, entry, spare, on_new, error);
    bench->backend->release(spare);
    if (!timed || !on_new->len)
        return timed;
    g_array_append_vals(g_array_set_size(entry->samples, 0), on_new->data, on_new->len);
    entry->resolution = timer_resolution(&kernel_of(entry)->timer);
    entry->result->calls = 1;
    entry_estimate(trial, entry);
    entry_flag(entry, "remembers");
    return kernel_judge(trial, entry, "on new input: ", error);
}
