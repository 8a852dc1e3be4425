#include "plan/shard.h"

#include <math.h>

/* A typical run takes this many samples, each beside a warm-up call and a check. */
enum { TYPICAL_SAMPLES = 48, FEWEST_SAMPLES = 3, CALLS_A_SAMPLE = 2 };

Cost case_cost(const Case *c) {
    return c->list->sweep->workload->planning.estimate(c->input, c->values, case_precision(c));
}

double case_work(const Case *c) {
    Cost cost = case_cost(c);
    return cost.bytes / c->device->typical_bandwidth + cost.flops / c->device->typical_peak;
}

bool case_is_beyond_reach(const Case *c) {
    return c->after && (case_work(c->after) > c->list->sweep->cutoff ||
                        case_cost(c->after).device_memory > 1e11);
}

double case_sampling_seconds(const Case *c, double call) {
    const double flushed_bytes = 2e8, shortest_sample = 1e-3;
    const Measure *measure = &c->list->sweep->settings.measure;
    const bool is_cold = same(c->values[AXIS_CACHE], "cold");
    const double beside_calls =
        is_cold ? flushed_bytes / c->device->typical_bandwidth : shortest_sample;
    const double sample = CALLS_A_SAMPLE * call + beside_calls;
    if (measure->samples)
        return (double)measure->samples * sample;
    return fmax(FEWEST_SAMPLES * sample, fmin(TYPICAL_SAMPLES * sample, measure->budget));
}

double case_compile_seconds(const Case *c) {
    return c->device == GPU ? 0.5 : 0.1;
}

/* Of measuring one run of the case, without loading its input. */
static double case_run_seconds(const Case *c) {
    const double overhead = 0.005;
    const double call = case_is_beyond_reach(c) ? 0 : case_work(c);
    return overhead + CHECKED_CALLS * call + case_sampling_seconds(c, call);
}

double case_search_seconds(const Case *c) {
    const SearchLimits *limits = &c->list->sweep->search;
    if (!limits->tunings)
        return 0;
    const double each_tuning = case_run_seconds(c) + case_compile_seconds(c);
    double seconds = 0;
    FOR_EACH(const Variant, variant, c->list->variants)
        if (variant->kernel->searched)
            seconds += fmin(limits->seconds, (double)limits->tunings * each_tuning);
    return seconds;
}

static double case_seconds(const Case *c) {
    return case_run_seconds(c) * c->list->variants->len + case_search_seconds(c);
}

/* Whether it is planned only where its device is found. */
static bool is_optional(const Case *c) {
    return c->list->sweep->finds_devices && c->device != CPU;
}

static void batch_free(Batch *batch) {
    g_ptr_array_unref(batch->cases);
    g_free(batch);
}

static Batch *add_batch(GPtrArray *batches, const Case *first) {
    Batch *batch = g_new(Batch, 1);
    double load = case_is_beyond_reach(first) ? 0 : case_cost(first).load_seconds;
    *batch = (Batch){g_ptr_array_new(), load, load, 0};
    g_ptr_array_add(batches, batch);
    return batch;
}

/* Cases with the same key can share one loaded input. */
static char *loading_key(const Case *c) {
    const Sweep *sweep = c->list->sweep;
    const char *size = c->values[AXIS_SIZE] ? c->values[AXIS_SIZE] : "";
    const char *library = c->values[AXIS_LIBRARY] ? c->values[AXIS_LIBRARY] : "";
    const int64_t seed = c->input->path ? 0 : sweep->settings.seed;
    return g_strdup_printf("%s %d %s %s %ld %s %s", c->device->name, is_optional(c),
                           sweep->workload->name, size, seed, library, c->input->id);
}

/* `to_split` keeps all sizes of an input together where a cutoff ties them, and leaves out the
 * cases that go with their baseline's. */
static GPtrArray *group_cases(const Plan *plan, int shard, bool to_split) {
    GPtrArray *batches = g_ptr_array_new_with_free_func((GDestroyNotify)batch_free);
    g_autoptr(GHashTable) by_input = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH(Case, c, plan->cases) {
        if ((shard && c->shard != shard) || (to_split && c->against))
            continue;
        const bool by_series = to_split && c->series;
        char *key = by_series ? g_strdup_printf("%p", (const void *)c->series) : loading_key(c);
        Batch *batch = g_hash_table_lookup(by_input, key);
        if (!batch)
            batch = add_batch(batches, c);
        else if (by_series && !case_is_beyond_reach(c))
            batch->seconds += case_cost(c).load_seconds;
        g_hash_table_insert(by_input, key, batch);
        g_ptr_array_add(batch->cases, c);
        batch->seconds += case_seconds(c);
    }
    return batches;
}

/* A worker must start anew for each library. */
static int smallest_first(const void *a, const void *b) {
    const Case *x = (*(Batch *const *)a)->cases->pdata[0],
               *y = (*(Batch *const *)b)->cases->pdata[0];
    int by_library = g_strcmp0(x->values[AXIS_LIBRARY], y->values[AXIS_LIBRARY]);
    double left = (*(Batch *const *)a)->work, right = (*(Batch *const *)b)->work;
    return by_library ? by_library : (left > right) - (left < right);
}

GPtrArray *plan_batches(const Plan *plan, int shard) {
    GPtrArray *batches = group_cases(plan, shard, false);
    FOR_EACH(Batch, batch, batches)
        FOR_EACH(const Case, c, batch->cases)
            if (c->series && batch->work == 0)
                batch->work = case_work(c);
    g_ptr_array_sort(batches, smallest_first);
    return batches;
}

/* Cuts batches that would unbalance the shards, though each piece then loads the input again. */
static GPtrArray *cut_batches(const GPtrArray *batches, double share) {
    GPtrArray *pieces = g_ptr_array_new_with_free_func((GDestroyNotify)batch_free);
    FOR_EACH(const Batch, batch, batches) {
        const bool loads_quickly = batch->load_seconds < 0.05 * batch->seconds;
        const double limit = loads_quickly ? share / 4 : share;
        Batch *piece = NULL;
        FOR_EACH(Case, c, batch->cases) {
            double seconds = case_seconds(c);
            if (!piece || (!c->series && piece->seconds + seconds > limit &&
                           piece->seconds - piece->load_seconds > 0.1 * limit))
                piece = add_batch(pieces, c);
            g_ptr_array_add(piece->cases, c);
            piece->seconds = c->series ? batch->seconds : piece->seconds + seconds;
        }
    }
    return pieces;
}

static int costliest_first(const void *a, const void *b) {
    double x = (*(Batch *const *)a)->seconds, y = (*(Batch *const *)b)->seconds;
    return (x < y) - (x > y);
}

/* The costliest piece goes to the shard with the least, and so on down. */
static void deal(const GPtrArray *batches, int shards, double *loads, Balance *balance) {
    double total = 0;
    FOR_EACH(const Batch, batch, batches) {
        total += batch->seconds;
        FOR_EACH(const Case, c, batch->cases) {
            const double indivisible =
                c->series ? batch->seconds : batch->load_seconds + case_seconds(c);
            balance->least = fmax(balance->least, indivisible);
        }
    }
    balance->total += total;
    g_autoptr(GPtrArray) pieces = cut_batches(batches, total / shards);
    g_ptr_array_sort(pieces, costliest_first);
    FOR_EACH(const Batch, piece, pieces) {
        int least = 0;
        for (int s = 1; s < shards; s++)
            if (loads[s] < loads[least])
                least = s;
        loads[least] += piece->seconds;
        balance->longest = fmax(balance->longest, loads[least]);
        FOR_EACH(Case, c, piece->cases)
            c->shard = least + 1;
    }
}

/* Where a sweep takes whichever GPUs it finds, those cases go last, so that nodes with and without
 * one agree on all others. */
Balance plan_split(const Plan *plan, int shards) {
    g_autoptr(GPtrArray) batches = group_cases(plan, 0, true);
    g_autofree double *loads = g_new0(double, shards);
    Balance balance = {0};
    for (int last = 0; last <= 1; last++) {
        g_autoptr(GPtrArray) own = g_ptr_array_new();
        FOR_EACH(Batch, batch, batches)
            if (is_optional(batch->cases->pdata[0]) == last)
                g_ptr_array_add(own, batch);
        deal(own, shards, loads, &balance);
    }
    FOR_EACH(Case, c, plan->cases)
        if (c->against)
            c->shard = c->against->shard;
    balance.least = fmax(balance.least, balance.total / shards);
    return balance;
}

int plan_job_shards(const Plan *plan) {
    enum { SHARD_SECONDS = 600, USUAL_MOST = 64 };
    if (plan->slurm.shards)
        return (int)plan->slurm.shards;
    return (int)fmin(ceil(plan_split(plan, 1).total / SHARD_SECONDS), USUAL_MOST);
}
