#include "worker/ceilings.h"

#include "base/resources.h"

#include <math.h>

/* A ceiling is only what a probe has reached, so a good kernel may pass it by a little. */
static const double MARGIN = 1.1;

typedef enum { READING, UPDATING, ARITHMETIC } Probe;

/* A probe may meet a busy moment, so the best of its runs stands. */
static double probe(Setup *setup, const Job *job, Probe which, bool again) {
    const Precision *precision = setup->bench->problem->request.precision;
    g_autofree char *name = g_strdup_printf("%d %ld %s", which, job->threads,
                                            which == ARITHMETIC ? precision->name : "");
    double known = metrics_get(&setup->ceilings, name);
    if (!isnan(known) && !again)
        return known;
    activity_begin(setup->activity, ACTOR_HARNESS, "measuring the ceilings");
    setup->backend->settle((int)job->threads);
    double now = which == ARITHMETIC ? setup->backend->measure_peak(precision, NULL)
                                     : setup->backend->measure_bandwidth(which == UPDATING, NULL);
    metrics_set(&setup->ceilings, name, "", fmax(known, now));
    return fmax(known, now);
}

/* Where writes have a path of their own, a case can go no faster than its reads alone, nor than an
 * update in place. */
static double bandwidth_for(Setup *setup, const Job *job, bool again) {
    const Bench *bench = setup->bench;
    double written = bench_written_bytes(bench);
    double read = bench_bytes(bench, KSWEEP_FIXED) + bench_bytes(bench, KSWEEP_INPUT) +
                  bench_bytes(bench, KSWEEP_UPDATED);
    double reading = probe(setup, job, READING, again);
    if (!setup->backend->host_memory || 4 * written <= read || bench->problem->c.compute_bound)
        return reading;
    return fmin(probe(setup, job, UPDATING, again), reading * (read + written) / read);
}

void ceilings_measure(Setup *setup, const Job *job, Group *group) {
    if (!setup->bench->guards || timing_is_rough())
        return;
    group->bandwidth = job->bandwidth > 0 ? job->bandwidth : bandwidth_for(setup, job, false);
    group->peak = job->peak > 0 ? job->peak : probe(setup, job, ARITHMETIC, false);
}

static double cached_bytes(const Bench *bench) {
    return fmax(bench->problem->c.bytes, bench->problem->c.cache_bytes);
}

static void flag_case(const Bench *bench, unsigned disturbances, Group *group) {
    const double cache = bench->backend->cache_bytes(), bytes = cached_bytes(bench);
    const struct {
        const char *name;
        bool set;
    } flags[] = {
        {"throttled", disturbances & DEVICE_THROTTLED},
        {"throttling-unknown", disturbances & DEVICE_THROTTLING_UNKNOWN},
        {"shared-gpu", disturbances & DEVICE_SHARED},
        {"sharing-unknown", disturbances & DEVICE_SHARING_UNKNOWN},
        {"fits-in-cache", bytes <= cache},
        /* The last writes of a call need not reach memory before its time is taken. */
        {"cached-writes", bytes > cache && !group->arithmetic &&
                              fmin(bench_written_bytes(bench), cache) > 0.1 * bytes},
        {bench->problem->flags, true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
        if (flags[i].set)
            group->flags = flags_add(group->flags, flags[i].name);
}

/* That a kernel's own format saves. */
static double saved_bytes(const Bench *bench, const Result *result) {
    return fmax(0, bench_bytes(bench, KSWEEP_FIXED) - metrics_get(&result->metrics, METRIC_MEMORY));
}

static bool beats_peak(const Group *group, const Result *result, double margin) {
    return group->flops / result->time.value > margin * group->peak;
}

/* Even with the help of its format and of the caches. */
static bool beats_bandwidth(const Bench *bench, const Job *job, const Group *group,
                            const Result *result) {
    double cache = bench->backend->cache_bytes();
    bool is_cold = same(member_text(job->axes, "cache"), "cold");
    /* Twice, since the cores of a virtual machine may have more caches than it reports. */
    double from_cache = is_cold ? fmin(bench_written_bytes(bench), cache) : 2 * cache;
    double from_memory = group->bytes - saved_bytes(bench, result) - from_cache;
    return from_memory / result->time.value > MARGIN * group->bandwidth;
}

/* NULL for a result within the ceilings. */
static const char *flag_of(const Bench *bench, const Job *job, const Group *group,
                           const Result *result) {
    if (beats_peak(group, result, MARGIN) || beats_bandwidth(bench, job, group, result))
        return "beyond-ceiling";
    bool has_ceiling = !group->arithmetic && cached_bytes(bench) > bench->backend->cache_bytes();
    if (!has_ceiling || !(group->bytes / result->time.value > MARGIN * group->bandwidth))
        return NULL;
    return saved_bytes(bench, result) > 0 ? "compressed" : "partly-cached";
}

void ceilings_flag(Setup *setup, const Job *job, unsigned disturbances, Group *group) {
    const Bench *bench = setup->bench;
    bool peak_beaten = false, bandwidth_beaten = false;
    flag_case(bench, disturbances, group);
    for (size_t i = 0; i < group->count; i++) {
        peak_beaten |= beats_peak(group, &group->results[i], 1);
        bandwidth_beaten |= beats_bandwidth(bench, job, group, &group->results[i]);
    }
    if (peak_beaten)
        group->peak = fmax(group->peak, probe(setup, job, ARITHMETIC, true));
    if (bandwidth_beaten)
        group->bandwidth = fmax(group->bandwidth, bandwidth_for(setup, job, true));
    for (Result *result = group->results; result < group->results + group->count; result++) {
        const char *flag = flag_of(bench, job, group, result);
        if (flag)
            result->flags = flags_add(result->flags, flag);
    }
}
