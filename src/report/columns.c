/* The columns of results.csv. Axes, tuning parameters and metrics come from the journal. */
#include "report/table.h"

#include <math.h>

enum {
    KEYED,
    SWEEP,
    WORKLOAD,
    KERNEL,
    TUNING,
    STATUS,
    REASON,
    TIME,
    TIME_LOW,
    TIME_HIGH,
    TIME_MIN,
    SAMPLES,
    SPEEDUP,
    SPEEDUP_LOW,
    SPEEDUP_HIGH,
    BASELINE,
    BASELINE_TIME,
    BEST,
    GFLOPS,
    GBYTES,
    RATE,
    CEILING,
    PAYOFF,
    METRIC,
    TIMING,
    CALLS,
    DEVICE_NAME,
    DEVICE_ID,
    HOST,
    FLAGS,
    NOTE,
    SAVED,
};

static const Column leading[] = {
    {"sweep", "Sweep", COLUMN_CASE, SWEEP, NULL},
    {"workload", "Workload", COLUMN_CASE, WORKLOAD, NULL},
    {"input", "Input", COLUMN_CASE, KEYED, NULL},
    {"size", "Size", COLUMN_CASE, KEYED, NULL},
    {"precision", "Precision", COLUMN_CASE, KEYED, NULL},
    {"device", "Device", COLUMN_CASE, KEYED, NULL},
    {"cache", "Cache", COLUMN_CASE, KEYED, NULL},
    {"kernel", "Kernel", COLUMN_RUN, KERNEL, NULL},
    {"tuning", "Tuning", COLUMN_RUN, TUNING, NULL},
    {"threads", "Threads", COLUMN_CASE, KEYED, NULL},
};

static const struct {
    const char *name, *label;
    int field;
} measured[] = {
    {"status", "Status", STATUS},
    {"reason", "Reason", REASON},
    {"time_s", "Time (s)", TIME},
    {"time_low_s", "Time (s)", TIME_LOW},
    {"time_high_s", "Time (s)", TIME_HIGH},
    {"time_min_s", "Least time (s)", TIME_MIN},
    {"compute_s", "Time to compute (s)", METRIC},
    {"transfer_s", "Time to transfer (s)", METRIC},
    {"samples", "Samples", SAMPLES},
    {"speedup", "Speed-up (×)", SPEEDUP},
    {"speedup_low", "Speed-up (×)", SPEEDUP_LOW},
    {"speedup_high", "Speed-up (×)", SPEEDUP_HIGH},
    {"baseline", "Baseline", BASELINE},
    {"baseline_time_s", "Baseline's time (s)", BASELINE_TIME},
    {"best", "Best tuning", BEST},
    {"gflops", "Throughput (GFLOP/s)", GFLOPS},
    {"gbytes_s", "Throughput (GB/s)", GBYTES},
    {"ceiling_fraction", "Fraction of the ceiling", CEILING},
    {"prepare_s", "Time to prepare (s)", METRIC},
    {"memory_bytes", "Memory (bytes)", METRIC},
    {"payoff_calls", "Calls until preparing pays", PAYOFF},
    {"joules", "Energy a call (J)", METRIC},
    {"error", "Error (fraction of the bound)", METRIC},
    {"registers", "Registers a thread", METRIC},
    {"spill_bytes", "Local memory a thread (bytes)", METRIC},
    {"shared_bytes", "Shared memory a block (bytes)", METRIC},
    {"occupancy", "Occupancy", METRIC},
    {"evaluation", "Evaluations", METRIC},
    {"search_s", "Time searched (s)", METRIC},
    {"timing", "Timing", TIMING},
    {"calls", "Calls a sample", CALLS},
    {"device_name", "Device", DEVICE_NAME},
    {"device_id", "Device", DEVICE_ID},
    {"host", "Host", HOST},
    {"flags", "Flags", FLAGS},
    {"note", "Note", NOTE},
    {"saved", "Saved output", SAVED},
};

static Column *find_column(const GPtrArray *columns, const char *name) {
    FOR_EACH(Column, column, columns)
        if (same(column->name, name))
            return column;
    return NULL;
}

enum { AT_END = -1 };

/* Unless there is one of its name. */
static void add_column(GPtrArray *columns, Column column, int place) {
    column.key = intern(column.key ? column.key : column.name);
    if (!find_column(columns, column.name))
        g_ptr_array_insert(columns, place, g_memdup2(&column, sizeof column));
}

/* A parameter gets a prefix where another column has its name. */
static void add_parameters(GPtrArray *columns, const Journal *journal, int place) {
    FOR_EACH(const PlannedList, list, journal->lists)
        for (const PlannedRun *run = list->runs; run < list->runs + list->count; run++) {
            const char *key;
            json_t *value;
            json_object_foreach(run->values, key, value) {
                const Column *taken = find_column(columns, key);
                const char *prefix = taken && taken->role != COLUMN_PARAMETER ? "tune_" : "";
                g_autofree char *name = g_strconcat(prefix, key, NULL);
                if (!find_column(columns, name))
                    add_column(columns,
                               (Column){intern(name), intern(key), COLUMN_PARAMETER, KEYED, key},
                               place++);
            }
        }
}

static void add_metric(GPtrArray *columns, const Metric *metric) {
    Column *known = find_column(columns, metric->name);
    if (known && (known->role != COLUMN_FACT || !*metric->unit || !same(known->label, known->name)))
        return;
    g_autofree char *label = *metric->unit ? g_strdup_printf("%s (%s)", metric->name, metric->unit)
                                           : g_strdup(metric->name);
    if (known)
        known->label = intern(label);
    else
        add_column(columns, (Column){metric->name, intern(label), COLUMN_FACT, KEYED}, AT_END);
}

/* Those that kernels have given, in the order of the plan. */
static void add_reported_metrics(GPtrArray *columns, const Journal *journal) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    FOR_EACH(const PlannedCase, c, journal->cases) {
        const GPtrArray *groups = g_hash_table_lookup(journal->groups, c->id);
        for (guint g = 0; groups && g < groups->len; g++) {
            const Group *group = groups->pdata[g];
            for (const Result *result = group->results; result < group->results + group->count;
                 result++)
                for (size_t i = 0; i < result->metrics.count; i++)
                    if (g_hash_table_add(seen, (char *)result->metrics.items[i].name))
                        add_metric(columns, &result->metrics.items[i]);
        }
    }
}

/* The name of the parameter that is the size, where all sweeps agree on one. */
static const char *size_label(const Journal *journal) {
    const char *shared = NULL;
    FOR_EACH(const PlannedSweep, sweep, journal->sweeps) {
        if (!*sweep->size_column || (shared && shared != sweep->size_column))
            return "Size";
        shared = sweep->size_column;
    }
    return shared ? shared : "Size";
}

static void add_facts(GPtrArray *columns, const PlannedSweep *sweep) {
    for (size_t i = 0; i < json_array_size(sweep->facts); i++) {
        const char *name, *label;
        if (json_unpack(json_array_get(sweep->facts, i), "[ss]", &name, &label) == 0)
            add_column(columns, (Column){name, label, COLUMN_FACT, KEYED}, AT_END);
    }
}

static void add_alias(GPtrArray *columns, const char *name, int *place) {
    if (*name && !find_column(columns, name))
        add_column(columns, (Column){name, name, COLUMN_ALIAS, KEYED}, (*place)++);
}

GPtrArray *columns_for(const Journal *journal) {
    GPtrArray *columns = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < G_N_ELEMENTS(leading); i++)
        add_column(columns, leading[i], AT_END);
    find_column(columns, "size")->label = size_label(journal);
    FOR_EACH(const PlannedSweep, sweep, journal->sweeps)
        FOR_EACH(const char, axis, sweep->axes)
            if (*axis)
                add_column(columns, (Column){axis, axis, COLUMN_CASE, KEYED}, AT_END);
    int after_axes = (int)columns->len;
    for (size_t i = 0; i < G_N_ELEMENTS(measured); i++) {
        const Column column = {measured[i].name, measured[i].label, COLUMN_RESULT,
                               measured[i].field};
        add_column(columns, column, AT_END);
    }
    FOR_EACH(const PlannedSweep, sweep, journal->sweeps)
        add_facts(columns, sweep);
    FOR_EACH(const PlannedSweep, sweep, journal->sweeps) {
        if (*sweep->rate_label)
            add_column(columns, (Column){sweep->rate, sweep->rate_label, COLUMN_RESULT, RATE},
                       AT_END);
        add_alias(columns, sweep->input_column, &after_axes);
        add_alias(columns, sweep->size_column, &after_axes);
    }
    add_reported_metrics(columns, journal);
    add_parameters(columns, journal, after_axes);
    return columns;
}

const Column *table_column(const Table *table, const char *name, GError **error) {
    const Column *found = find_column(table->columns, name);
    if (found || !error)
        return found;
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    FOR_EACH(const Column, column, table->columns)
        g_ptr_array_add(known, (char *)column->name);
    error_set_unknown(error, "column", name, known);
    return NULL;
}

GPtrArray *table_columns_where(const Table *table, bool (*wanted)(const Column *column)) {
    GPtrArray *columns = g_ptr_array_new();
    FOR_EACH(Column, column, table->columns)
        if (wanted(column))
            g_ptr_array_add(columns, column);
    return columns;
}

static Cell text(const char *value) {
    return (Cell){value && *value ? value : NULL, NAN};
}

static Cell number(double value) {
    return (Cell){NULL, value};
}

/* The run's own, or else its case's. */
static double metric_of(const Result *result, const char *name) {
    if (!result)
        return NAN;
    double own = metrics_get(&result->metrics, name);
    return isnan(own) ? metrics_get(&result->group->facts, name) : own;
}

static const char *alias_value(const PlannedCase *c, const char *name) {
    const PlannedSweep *sweep = c->list->sweep;
    if (sweep->axes->len < 2)
        return NULL;
    if (sweep->input_column == name)
        return c->values[0];
    return sweep->size_column == name ? c->values[1] : NULL;
}

static Cell fact_cell(const Result *result, const char *name) {
    const char *label = result ? member_text(result->group->labels, name) : "";
    return *label ? text(label) : number(metric_of(result, name));
}

static Cell axis_cell(const Table *table, const Row *row, const char *name) {
    guint axis;
    if (!g_ptr_array_find(row->c->list->sweep->axes, name, &axis))
        return text(NULL);
    const char *value = row->c->values[axis];
    const bool is_all_threads = same(value, "all") && same(name, "threads");
    if (is_all_threads && row->result)
        return number(row->result->group->threads);
    if (is_all_threads && table->all_threads)
        return number(table->all_threads);
    return text(value);
}

static Cell keyed_cell(const Table *table, const Row *row, const Column *column) {
    if (column->role == COLUMN_PARAMETER)
        return text(member_text(row->run->values, column->key));
    if (column->role == COLUMN_FACT)
        return fact_cell(row->result, column->key);
    const char *aliased = alias_value(row->c, column->key);
    return aliased ? text(aliased) : axis_cell(table, row, column->key);
}

const char *sweep_measure_of_size(const PlannedSweep *sweep) {
    return *sweep->size_measure ? sweep->size_measure : "size";
}

double row_least_time(const Row *row) {
    const Group *group = row->result->group;
    const double computing = group->flops / group->peak, moving = group->bytes / group->bandwidth;
    return group->arithmetic ? computing : fmax(moving, computing);
}

/* Memory's bandwidth is no ceiling for what comes from cache. */
double row_ceiling_fraction(const Row *row) {
    const Group *group = row->result->group;
    bool compute_bound =
        group->arithmetic || group->flops / group->peak >= group->bytes / group->bandwidth;
    if (!compute_bound && (strstr(group->flags, "fits-in-cache") || isnan(group->bandwidth)))
        return NAN;
    return row_least_time(row) / row->result->time.value;
}

static double payoff_calls(const Row *row) {
    if (!row->baseline)
        return NAN;
    double own = metric_of(row->result, METRIC_PREPARE);
    double gain = row->baseline->time.value - row->result->time.value;
    double extra = own - fmax(metric_of(row->baseline, METRIC_PREPARE), 0);
    return gain > 0 && !isnan(own) ? ceil(fmax(extra, 0) / gain) : NAN;
}

static Cell timed_cell(const Row *row, int field) {
    const Result *result = row->result;
    switch (field) {
    case TIME:
        return number(result->time.value);
    case TIME_LOW:
        return number(result->time.low);
    case TIME_HIGH:
        return number(result->time.high);
    case TIME_MIN:
        return number(result->time_min);
    case SAMPLES:
        return number((double)result->sample_count);
    case SPEEDUP:
        return number(row->speedup.value);
    case SPEEDUP_LOW:
        return number(row->speedup.low);
    case SPEEDUP_HIGH:
        return number(row->speedup.high);
    case BASELINE:
        return text(row->baseline ? row->baseline->label : NULL);
    case BASELINE_TIME:
        return number(row->baseline ? row->baseline->time.value : NAN);
    case BEST:
        return text(row->best ? "yes" : NULL);
    case GFLOPS:
        return number(1e-9 * result->group->flops / result->time.value);
    case GBYTES:
        return number(1e-9 * result->group->bytes / result->time.value);
    case CEILING:
        return number(row_ceiling_fraction(row));
    case PAYOFF:
        return number(payoff_calls(row));
    case TIMING:
        return text(result->group->timing);
    case CALLS:
        return number((double)result->calls);
    default: {
        g_autofree char *flags = g_strconcat(result->flags, " ", result->group->flags, NULL);
        return text(intern(g_strstrip(flags)));
    }
    }
}

Cell table_cell(const Table *table, const Row *row, const Column *column) {
    const Result *result = row->result;
    switch (column->field) {
    case RATE:
        if (!row_ok(row) || row->c->list->sweep->rate != column->key)
            return text(NULL);
        return number(metric_of(result, sweep_measure_of_size(row->c->list->sweep)) /
                      result->time.value);
    case KEYED:
        return keyed_cell(table, row, column);
    case SWEEP:
        return text(row->c->list->sweep->name);
    case WORKLOAD:
        return text(row->c->list->sweep->workload);
    case KERNEL:
        return text(row->run->kernel);
    case TUNING:
        return text(row->run->tuning);
    case DEVICE_NAME:
        return text(row->model);
    case STATUS:
        return text(result ? status_names[result->status] : NULL);
    case REASON:
        return text(result ? result->reason : NULL);
    case METRIC:
        return number(metric_of(result, column->key));
    case DEVICE_ID:
        return text(result ? result->group->device : NULL);
    case HOST:
        return text(result ? member_text(result->group->session->record, "host") : NULL);
    case SAVED:
        return text(result ? result->saved : NULL);
    case NOTE:
        return text(result ? result->note : NULL);
    default:
        return row_ok(row) ? timed_cell(row, column->field) : text(NULL);
    }
}

double table_number(const Table *table, const Row *row, const Column *column) {
    const Cell cell = table_cell(table, row, column);
    if (!cell.text)
        return cell.number;
    double parsed;
    return parse_number(cell.text, &parsed, NULL) ? parsed : NAN;
}

Short number_text(double number) {
    Short result = {""};
    if (fabs(number) < 1e15 && number == floor(number))
        g_snprintf(result.text, sizeof result.text, "%ld", (long)number);
    else if (isfinite(number))
        g_snprintf(result.text, sizeof result.text, "%.7g", number);
    return result;
}

/* Two decimals, or as many more as show two digits. */
Short speedup_text(double speedup) {
    enum { MOST_DECIMALS = 15 };
    Short result = {""};
    int decimals = 2;
    while (speedup * pow(10, decimals) < 10 && decimals < MOST_DECIMALS)
        decimals++;
    if (!isnan(speedup))
        g_snprintf(result.text, sizeof result.text, "%.*f", decimals, speedup);
    return result;
}

const char *table_text(const Table *table, const Row *row, const Column *column) {
    Cell cell = table_cell(table, row, column);
    return intern(cell.text ? cell.text : number_text(cell.number).text);
}
