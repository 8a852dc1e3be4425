#include "plan/expand.h"

#include "plan/kernels.h"
#include "plan/tunings.h"

#include <math.h>

static size_t case_bytes(const Sweep *sweep) {
    return sizeof(Case) + sweep->axis_count * sizeof(const char *);
}

/* The cases of one input on one device: their other axes, as far as they apply. */
typedef struct {
    const Sweep *sweep;
    const Rules *rules;
    Case *c; /* the one at hand */
    Point *point;
    Space space;
} Slice;

static Slice slice_new(const Sweep *sweep, const Rules *rules) {
    return (Slice){sweep, rules, g_malloc(case_bytes(sweep)), point_new(), EMPTY_SPACE};
}

static void slice_clear(Slice *slice) {
    g_free(slice->c);
    g_array_unref(slice->point);
    space_clear(&slice->space);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Slice, slice_clear)

static bool loads_library(const Sweep *sweep, const DeviceKind *device) {
    FOR_EACH(const Kernel, kernel, sweep->kernels)
        if (kernel->device == device && kernel->built_in && kernel->built_in->loads_library)
            return true;
    return false;
}

static bool varies_in(const Slice *slice, size_t axis) {
    if (axis == AXIS_INPUT || axis == AXIS_DEVICE || !slice->sweep->axes[axis].values->len)
        return false;
    if (axis == AXIS_SIZE)
        return !slice->c->input->path;
    if (axis == AXIS_THREADS)
        return slice->c->device == CPU;
    return axis != AXIS_LIBRARY || loads_library(slice->sweep, slice->c->device);
}

static void slice_open(Slice *slice, int input, int device) {
    const Sweep *sweep = slice->sweep;
    Case *c = memset(slice->c, 0, case_bytes(sweep));
    int index;
    c->input = sweep->inputs->pdata[input];
    c->values[AXIS_INPUT] = sweep->axes[AXIS_INPUT].values->pdata[input];
    c->values[AXIS_DEVICE] = sweep->axes[AXIS_DEVICE].values->pdata[device];
    c->device = device_parse(c->values[AXIS_DEVICE], &index, NULL);
    g_array_set_size(slice->point, 0);
    point_add(slice->point, sweep->axes[AXIS_INPUT].key, c->values[AXIS_INPUT], c->input->label,
              input);
    point_add(slice->point, sweep->axes[AXIS_DEVICE].key, c->values[AXIS_DEVICE], c->device->name,
              device);
    space_clear(&slice->space);
    for (size_t axis = 0; axis < sweep->axis_count; axis++)
        if (varies_in(slice, axis))
            space_add(&slice->space, &sweep->axes[axis], slice->rules);
}

static GArray *choose_inputs(const Sweep *sweep, const Rules *rules) {
    return sample_indexes(sweep->inputs->len, rules->inputs, rules->seed, NULL, NULL);
}

bool sweep_expand_required(Sweep *sweep, GError **error) {
    FOR_EACH(Kernel, kernel, sweep->kernels)
        if (sweep_uses(sweep, kernel->device) && !tunings_count(kernel, sweep) &&
            !tunings_expand(kernel, sweep, error))
            return false;
    return true;
}

static double count_variants(const Sweep *sweep, const DeviceKind *device) {
    double count = 0;
    FOR_EACH(Kernel, kernel, sweep->kernels)
        if (kernel->device == device)
            count += fmax(tunings_count(kernel, sweep), kernel->variants->len);
    return count;
}

double sweep_count_runs(const Sweep *sweep) {
    const Rules *rules = sweep->rules;
    g_autoptr(GArray) inputs = choose_inputs(sweep, rules);
    g_auto(Slice) slice = slice_new(sweep, rules);
    double runs = 0;
    for (guint device = 0; device < sweep->axes[AXIS_DEVICE].values->len && inputs->len; device++) {
        double cases = 0;
        for (guint i = 0; i < inputs->len; i++) {
            slice_open(&slice, (int)g_array_index(inputs, uint64_t, i), (int)device);
            cases += slice.space.size;
        }
        /* Cases with no run take time to go through as well. */
        runs += cases * fmax(count_variants(sweep, slice.c->device), cases > MOST_RUNS);
    }
    return runs;
}

static bool matches_variant(const char *pattern, const Variant *variant) {
    return name_matches(pattern, variant->kernel->name) ||
           (strchr(pattern, '=') && name_matches(pattern, variant->label));
}

static bool is_named(const Sweep *sweep, const Variant *variant) {
    FOR_EACH(const char, pattern, sweep->baselines)
        if (matches_variant(pattern, variant))
            return true;
    return false;
}

static bool is_vendor(const Kernel *kernel) {
    return kernel->built_in && kernel->built_in->vendor;
}

static bool suits(const Sweep *sweep, Kernel *kernel, const Case *c) {
    const Planning *planning = &sweep->workload->planning;
    bool wanted = !sweep->cpu_for_baseline || c->device != CPU;
    FOR_EACH(const char, pattern, sweep->baselines)
        wanted = wanted || baseline_means(pattern, kernel);
    bool suited =
        wanted && kernel->device == c->device &&
        (!planning->suits || planning->suits(kernel->built_in, c->values, sweep->options));
    kernel->suited |= suited;
    return suited;
}

typedef enum { BY_NAME, VENDORS, THE_FIRST } BaselineRule;

/* The runs that `baseline` names; else the vendor's; else the first. That is decided for the device
 * as a whole, so that no mean mixes kinds of baseline: a case that lacks its own has none. */
static BaselineRule baseline_rule(const Sweep *sweep, const DeviceKind *device,
                                  const Kernel **first) {
    BaselineRule rule = THE_FIRST;
    if (sweep->workload->planning.cpu_baseline)
        return BY_NAME;
    FOR_EACH(const Kernel, kernel, sweep->kernels) {
        if (kernel->device != device || !kernel->suited || !kernel->variants->len)
            continue;
        FOR_EACH(const Variant, variant, kernel->variants)
            if (is_named(sweep, variant))
                return BY_NAME;
        if (is_vendor(kernel))
            rule = VENDORS;
        if (!*first)
            *first = kernel;
    }
    return rule;
}

static void mark_baselines(RunList *list) {
    const Sweep *sweep = list->sweep;
    const Kernel *first = NULL;
    BaselineRule rule =
        baseline_rule(sweep, ((Variant *)list->variants->pdata[0])->kernel->device, &first);
    list->baseline = g_new0(bool, list->variants->len);
    list->baselines = json_array();
    for (guint i = 0; i < list->variants->len; i++) {
        const Variant *variant = list->variants->pdata[i];
        if (rule == BY_NAME)
            list->baseline[i] = is_named(sweep, variant);
        else if (rule == VENDORS)
            list->baseline[i] = is_vendor(variant->kernel);
        else
            list->baseline[i] = i == 0 && variant->kernel == first;
        if (list->baseline[i])
            json_array_append_new(list->baselines, json_string(variant->label));
    }
    Settings settings = sweep->settings;
    settings.baselines = list->baselines;
    list->settings = codec_digest(&settings_layout, &settings);
}

void run_list_free(RunList *list) {
    g_ptr_array_unref(list->variants);
    g_free(list->baseline);
    json_decref(list->baselines);
    g_free(list);
}

typedef struct {
    Plan *plan;
    GHashTable *lists;  /* by their variants */
    GHashTable *cases;  /* by id */
    GHashTable *series; /* the newest case of each */
} Expansion;

static void add_variants(const Slice *slice, Kernel *kernel, GPtrArray *variants) {
    g_auto(Tunings) tunings = tunings_of(kernel, slice->sweep, slice->c);
    if (kernel->searched) {
        Variant *first = tunings_first(&tunings);
        if (first)
            g_ptr_array_add(variants, first);
        return;
    }
    g_autoptr(GHashTable) labels = g_hash_table_new(NULL, NULL);
    FOR_EACH(Variant, variant, kernel->variants)
        if (tunings_choose(&tunings, variant->choice) &&
            g_hash_table_add(labels, (char *)variant->label))
            g_ptr_array_add(variants, variant);
}

/* NULL where the case has no runs. */
static const RunList *find_run_list(Expansion *expansion, Slice *slice) {
    g_autoptr(GPtrArray) variants = g_ptr_array_new();
    FOR_EACH(Kernel, kernel, slice->sweep->kernels)
        if (suits(slice->sweep, kernel, slice->c))
            add_variants(slice, kernel, variants);
    if (!variants->len)
        return NULL;
    g_autoptr(GBytes) key = g_bytes_new(variants->pdata, variants->len * sizeof(void *));
    RunList *list = g_hash_table_lookup(expansion->lists, key);
    if (list)
        return list;
    list = g_new(RunList, 1);
    *list =
        (RunList){slice->sweep, g_steal_pointer(&variants), .index = expansion->plan->lists->len};
    g_ptr_array_add(expansion->plan->lists, list);
    g_hash_table_insert(expansion->lists, g_steal_pointer(&key), list);
    return list;
}

/* A workload's own axis is left out at its default, so that adding one orphans no result. */
static bool identifies(const Workload *workload, size_t index, const char *value) {
    const Axis *axis = &workload->axes[index];
    if (!value)
        return false;
    return index < CORE_AXES || axis->rules.always_identifies || !same(value, axis->fallback);
}

/* `ignored` has a bit for each of the core's axes that is to be left out. */
static Digest identify(const Sweep *sweep, const Case *c, unsigned ignored) {
    g_autoptr(GString) identity = g_string_sized_new(200);
    g_string_append(g_string_append_c(g_string_append(identity, sweep->name), '\n'),
                    sweep->workload->name);
    for (size_t axis = 0; axis < sweep->axis_count; axis++) {
        bool is_ignored = axis < CORE_AXES && (ignored & 1U << axis);
        if (!is_ignored && identifies(sweep->workload, axis, c->values[axis]))
            g_string_append_printf(identity, "\n%s=%s", sweep->axes[axis].column, c->values[axis]);
    }
    return digest_bytes(identity->str, identity->len);
}

static void join_series(Expansion *expansion, const Sweep *sweep, Case *c) {
    char *id = g_strdup(identify(sweep, c, 1U << AXIS_SIZE).text);
    const Case *previous = g_hash_table_lookup(expansion->series, id);
    c->series = previous ? previous->series : c;
    c->after = previous && previous->open_ended ? previous : NULL;
    g_hash_table_insert(expansion->series, id, c);
}

static void choose_case(Slice *slice, uint64_t index) {
    const Sweep *sweep = slice->sweep;
    Case *c = slice->c;
    space_choose(&slice->space, index);
    for (size_t d = 0; d < slice->space.count; d++) {
        const Factor *factor = &slice->space.factors[d];
        const size_t axis = factor->dimension - sweep->axes;
        const ParameterRules *rules = &sweep->workload->axes[axis].rules;
        bool applies = !rules->applies || rules->applies(c->values);
        c->values[axis] = applies ? factor->dimension->values->pdata[factor->choice] : NULL;
        if (applies)
            point_add(slice->point, factor->dimension->key, c->values[axis], NULL, factor->choice);
        if (axis == AXIS_SIZE)
            c->open_ended = (guint)factor->choice >= sweep->open_from;
    }
}

static void expand_slice(Expansion *expansion, Slice *slice) {
    const Sweep *sweep = slice->sweep;
    bool runs_vary = slice->rules->crossing || sweep->workload->planning.suits;
    FOR_EACH(const Kernel, kernel, sweep->kernels)
        runs_vary |= kernel->depends_on_case;
    const guint fixed = slice->point->len;
    const RunList *list = NULL;
    for (uint64_t index = 0; index < (uint64_t)slice->space.size; index++) {
        g_array_set_size(slice->point, fixed);
        choose_case(slice, index);
        if (!rules_allow(slice->rules, slice->point))
            continue;
        if (!list || runs_vary)
            list = find_run_list(expansion, slice);
        slice->c->list = list;
        slice->c->id = identify(sweep, slice->c, 0);
        if (!list || g_hash_table_contains(expansion->cases, slice->c->id.text))
            continue;
        Case *c = g_memdup2(slice->c, case_bytes(sweep));
        g_hash_table_add(expansion->cases, c->id.text);
        if (isfinite(sweep->cutoff) && c->values[AXIS_SIZE])
            join_series(expansion, sweep, c);
        g_ptr_array_add(expansion->plan->cases, c);
        expansion->plan->runs += list->variants->len;
    }
}

static int64_t threads_rank(const Case *c) {
    if (!c)
        return 0;
    const char *threads = c->values[AXIS_THREADS];
    return same(threads, "all") ? INT64_MAX : g_ascii_strtoll(threads, NULL, 10);
}

static bool has_baseline(const Case *c) {
    return json_array_size(c->list->baselines) > 0;
}

/* A case with no baseline on its GPU gets that of the like case on the CPU with the most threads.
 */
static void find_baseline_cases(const Sweep *sweep, const Plan *plan) {
    const unsigned anywhere = 1U << AXIS_DEVICE | 1U << AXIS_THREADS;
    g_autoptr(GHashTable) on_cpu = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH(Case, c, plan->cases) {
        if (c->list->sweep != sweep || c->device != CPU || !has_baseline(c))
            continue;
        Digest id = identify(sweep, c, anywhere);
        if (threads_rank(c) > threads_rank(g_hash_table_lookup(on_cpu, id.text)))
            g_hash_table_insert(on_cpu, g_strdup(id.text), c);
    }
    FOR_EACH(Case, c, plan->cases)
        if (c->list->sweep == sweep && c->device != CPU && !has_baseline(c))
            c->against = g_hash_table_lookup(on_cpu, identify(sweep, c, anywhere).text);
}

static bool check_baseline(const Sweep *sweep, const char *pattern, GError **error) {
    bool expected = false;
    FOR_EACH(const Kernel, kernel, sweep->kernels) {
        expected |= sweep_uses(sweep, kernel->device) && baseline_means(pattern, kernel);
        FOR_EACH(const Variant, variant, kernel->variants)
            if (matches_variant(pattern, variant))
                return true;
    }
    return !expected || fail(error,
                             "the baseline \"%s\" is none of the runs; check its tuning, and that "
                             "exclude and sample keep it",
                             pattern);
}

bool sweep_expand(Sweep *sweep, Plan *plan, GError **error) {
    const Rules *rules = sweep->rules;
    FOR_EACH(Kernel, kernel, sweep->kernels)
        if (sweep_uses(sweep, kernel->device) && tunings_count(kernel, sweep) &&
            !tunings_expand(kernel, sweep, error))
            return false;
    FOR_EACH(const char, pattern, sweep->baselines)
        if (!check_baseline(sweep, pattern, error))
            return false;
    g_autoptr(GHashTable) lists =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    g_autoptr(GHashTable) cases = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) inputs = choose_inputs(sweep, rules);
    g_autoptr(GHashTable) series = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Expansion expansion = {plan, lists, cases, series};
    g_auto(Slice) slice = slice_new(sweep, rules);
    for (guint i = 0; i < inputs->len; i++)
        for (guint device = 0; device < sweep->axes[AXIS_DEVICE].values->len; device++) {
            slice_open(&slice, (int)g_array_index(inputs, uint64_t, i), (int)device);
            expand_slice(&expansion, &slice);
        }
    FOR_EACH(RunList, list, plan->lists)
        if (list->sweep == sweep)
            mark_baselines(list);
    if (sweep->workload->planning.cpu_baseline)
        find_baseline_cases(sweep, plan);
    return true;
}
