#include "cli/cli.h"
#include "plan/shard.h"
#include "plan/tunings.h"
#include "report/csv.h"
#include "run/devices.h"
#include "run/task.h"

#include <math.h>

static gboolean csv;

static void describe_values(const char *key, const GPtrArray *values, GString *text) {
    enum { SHOWN = 8 };
    if (!values->len)
        return;
    const bool is_cut = values->len > SHOWN;
    const guint before_last = is_cut ? SHOWN - 1 : values->len - 1;
    g_string_append_printf(text, "  %-11s ", key);
    for (guint i = 0; i < before_last; i++) {
        append_printable(text, values->pdata[i]);
        g_string_append(text, ", ");
    }
    if (is_cut)
        g_string_append(text, "... ");
    append_printable(text, values->pdata[values->len - 1]);
    if (is_cut)
        g_string_append_printf(text, " (%u)", values->len);
    g_string_append_c(text, '\n');
}

static void add_once(GPtrArray *values, GHashTable *seen, const char *value) {
    if (value && *value && g_hash_table_add(seen, g_strdup_printf("%p %s", (void *)values, value)))
        g_ptr_array_add(values, (char *)value);
}

static void describe_searches(const Sweep *sweep, GString *text) {
    FOR_EACH(Kernel, kernel, sweep->kernels) {
        if (!kernel->searched || !kernel->suited)
            continue;
        g_auto(Tunings) tunings = tunings_of(kernel, sweep, NULL);
        g_string_append_printf(text, "  %-11s ", "search");
        append_printable(text, kernel->name);
        g_string_append_printf(text, ", from that tuning on: up to %.0f of %.0f on each case",
                               fmin((double)sweep->search.tunings, tunings.space.size),
                               tunings.space.size);
        if (isfinite(sweep->search.seconds))
            g_string_append_printf(text, ", for %s", text_duration(sweep->search.seconds).text);
        g_string_append_c(text, '\n');
    }
}

/* Shows the values that are left after the sweep's rules. */
static void describe_sweep(const Plan *plan, const Sweep *sweep, GString *text) {
    g_autoptr(GPtrArray) kernels = g_ptr_array_new();
    g_autoptr(GPtrArray) baselines = g_ptr_array_new();
    g_autoptr(GPtrArray) by_axis =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    size_t cases = 0, runs = 0;
    while (by_axis->len < sweep->axis_count)
        g_ptr_array_add(by_axis, g_ptr_array_new());
    const Case *previous = NULL;
    FOR_EACH(const Case, c, plan->cases) {
        if (c->list->sweep != sweep)
            continue;
        cases++;
        runs += c->list->variants->len;
        for (size_t axis = 0; axis < sweep->axis_count; axis++)
            if (!previous || previous->values[axis] != c->values[axis])
                add_once(by_axis->pdata[axis], seen,
                         axis == AXIS_INPUT ? c->input->label : c->values[axis]);
        previous = c;
    }
    FOR_EACH(const RunList, list, plan->lists)
        for (guint i = 0; list->sweep == sweep && i < list->variants->len; i++) {
            const Variant *variant = list->variants->pdata[i];
            add_once(kernels, seen, variant->label);
            if (list->baseline[i])
                add_once(baselines, seen, variant->label);
        }
    append_printable(text, sweep->name);
    g_string_append_printf(text, " (%s): %s in %s\n", sweep->workload->name,
                           text_count(runs, "run").text, text_count(cases, "case").text);
    if (sweep->open_from < sweep->axes[AXIS_SIZE].values->len)
        g_string_append(text,
                        "  at most: its sizes grow only until all kernels have dropped out\n");
    for (size_t axis = 0; axis < sweep->axis_count; axis++)
        describe_values(sweep->axes[axis].key, by_axis->pdata[axis], text);
    describe_values("kernels", kernels, text);
    describe_values("baseline", baselines, text);
    describe_searches(sweep, text);
}

/* Of sampling, where every run uses up its budget. */
static double longest_seconds(const Case *c) {
    const Measure *measure = &c->list->sweep->settings.measure;
    const double each_run = measure->samples ? 0 : measure->budget;
    return case_search_seconds(c) + c->list->variants->len * each_run;
}

static void describe_time(const Plan *plan, GString *text) {
    g_autoptr(GPtrArray) batches = plan_batches(plan, 0);
    double usual = 0, longest = 0;
    FOR_EACH(const Batch, batch, batches) {
        usual += batch->seconds;
        longest += batch->load_seconds;
        FOR_EACH(const Case, c, batch->cases)
            if (!case_is_beyond_reach(c))
                longest += longest_seconds(c);
    }
    g_string_append_printf(text, "Time: about %s on one device",
                           text_duration(fmax(usual, 1)).text);
    if (longest > 2 * usual)
        g_string_append_printf(text, "; %s if every run is noisy", text_duration(longest).text);
    g_string_append_c(text, '\n');
}

/* Only a worker learns the operands of a user's workload. */
static void describe_memory(const Plan *plan, GString *text) {
    double host = 0, gpu = 0;
    if (plan->workloads->len) {
        g_string_append(text, "Peak memory: not known for a workload of your own\n");
        return;
    }
    FOR_EACH(const Case, c, plan->cases) {
        if (case_is_beyond_reach(c))
            continue;
        const Cost cost = case_cost(c);
        const guint runs_at_once = MIN(c->list->variants->len, GROUP_RUNS);
        const double on_device = cost.device_memory + cost.kernel_memory * runs_at_once;
        if (c->device == CPU)
            host = fmax(host, cost.host_memory + on_device);
        else {
            host = fmax(host, cost.host_memory + 2 * cost.device_memory);
            gpu = fmax(gpu, on_device);
        }
    }
    g_string_append_printf(text, "Peak memory: up to %s on the host", text_bytes(host).text);
    if (gpu > 0)
        g_string_append_printf(text, ", %s on a GPU", text_bytes(gpu).text);
    g_string_append_c(text, '\n');
}

static void describe_shards(const Plan *plan, GString *text) {
    int shards = plan_job_shards(plan);
    Balance balance = plan_split(plan, shards);
    g_string_append_printf(
        text, "Slurm: %s; the longest takes about %s, within %.1f%% of the best split\n",
        text_count(shards, "shard").text, text_duration(fmax(balance.longest, 1)).text,
        fmax(0, 100 * (balance.longest / balance.least - 1)));
}

/* Returns whether all are readable, as far as their first lines show. */
static bool check_inputs(const Plan *plan) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) told = g_hash_table_new(NULL, NULL);
    FOR_EACH(const Case, c, plan->cases) {
        if (!g_hash_table_add(seen, c->input))
            continue;
        case_cost(c);
        if (c->input->problem && g_hash_table_add(told, (char *)c->input->problem))
            say("ksweep: %s", c->input->problem);
    }
    return !g_hash_table_size(told);
}

static int plan_sweeps(char **operands, GError **error) {
    g_autoptr(Journal) planned = NULL;
    g_autoptr(Plan) plan =
        load_checked_plan(operands[0], devices_include, true, csv ? &planned : NULL, error);
    g_autoptr(GString) text = g_string_new(NULL);
    if (!plan)
        return EXIT_USAGE;
    if (csv) {
        g_autoptr(Table) table = table_new(planned, devices_threads("all"));
        csv_runs(table, true, text);
    } else {
        FOR_EACH(const Sweep, sweep, plan->sweeps)
            describe_sweep(plan, sweep, text);
        g_string_append_printf(text, "Total: %s in %s\n", text_count(plan->runs, "run").text,
                               text_count(plan->cases->len, "case").text);
        describe_time(plan, text);
        describe_memory(plan, text);
        if (plan->slurm.given)
            describe_shards(plan, text);
    }
    print(text);
    return check_inputs(plan) ? EXIT_OK : EXIT_PROBLEM;
}

const CliCommand plan_command = {
    "plan",
    "CONFIG",
    "Check a config, and say what would run",
    "  ksweep plan sweep.cfg\n  ksweep plan sweep.cfg --csv",
    1,
    1,
    (const GOptionEntry[]){{"csv", 0, 0, G_OPTION_ARG_NONE, &csv, "Print a row for each run", NULL},
                           {0}},
    plan_sweeps};
