/* Expands a sweep into variants, cases and rosters. */
#include "plan/read.h"

#include <math.h>

static Space tuning_space(const Kernel *kernel, const Rules *rules) {
    Space space = {.size = 1};
    for (size_t i = 0; i < kernel->parameters; i++)
        space_add(&space, &kernel->tune[i], rules);
    return space;
}

/* The cases of one input on one device: their other axes, as far as they apply. */
typedef struct {
    const Sweep *sweep;
    const Rules *rules;
    Case c;
    Point point;
    Space space;
} Slice;

static bool loads_library(const Sweep *sweep, const DeviceKind *device) {
    FOR_EACH(const Kernel, kernel, sweep->kernels)
        if (kernel->device == device && kernel->built_in && kernel->built_in->loads_library)
            return true;
    return false;
}

static void slice_open(Slice *slice, int input, int device) {
    const Sweep *sweep = slice->sweep;
    int index;
    slice->c = (Case){.input = sweep->inputs->pdata[input]};
    slice->c.values[AXIS_INPUT] = sweep->axes[AXIS_INPUT].values->pdata[input];
    slice->c.values[AXIS_DEVICE] = sweep->axes[AXIS_DEVICE].values->pdata[device];
    slice->c.device = device_parse(slice->c.values[AXIS_DEVICE], &index, NULL);
    slice->point.count = 0;
    point_add(&slice->point, sweep->axes[AXIS_INPUT].key, slice->c.values[AXIS_INPUT],
              slice->c.input->label, input);
    point_add(&slice->point, sweep->axes[AXIS_DEVICE].key, slice->c.values[AXIS_DEVICE],
              slice->c.device->name, device);
    slice->space = (Space){.size = 1};
    for (size_t axis = 0; axis < sweep->axis_count; axis++)
        if (axis != AXIS_INPUT && axis != AXIS_DEVICE && sweep->axes[axis].values->len &&
            !(axis == AXIS_SIZE && slice->c.input->path) &&
            !(axis == AXIS_THREADS && slice->c.device != CPU) &&
            !(axis == AXIS_LIBRARY && !loads_library(sweep, slice->c.device)))
            space_add(&slice->space, &sweep->axes[axis], slice->rules);
}

static GArray *choose_inputs(const Sweep *sweep, const Rules *rules) {
    return sample_indexes(sweep->inputs->len, rules->inputs, rules->seed, NULL, NULL);
}

/* At most this many, since what rules leave out across slices is not known yet. */
double sweep_count_runs(const Sweep *sweep, const Rules *rules) {
    double variants[8] = {0}, runs = 0;
    FOR_EACH(const Kernel, kernel, sweep->kernels) {
        double size = tuning_space(kernel, rules).size;
        variants[kernel->device - device_kinds] +=
            rules->tunings && size < 0x1p62 ? fmin(size, (double)rules->tunings) : size;
    }
    g_autoptr(GArray) inputs = choose_inputs(sweep, rules);
    Slice slice = {sweep, rules, .space.size = 1};
    for (guint i = 0; i < inputs->len; i++)
        for (guint device = 0; device < sweep->axes[AXIS_DEVICE].values->len; device++) {
            slice_open(&slice, (int)g_array_index(inputs, uint64_t, i), (int)device);
            runs += slice.space.size * variants[slice.c.device - device_kinds];
        }
    return runs;
}

static void point_add_variant(Point *point, const Kernel *kernel, const int *choice) {
    point_add(point, intern("kernels"), kernel->name, NULL, 0);
    for (size_t i = 0; i < kernel->parameters; i++)
        point_add(point, kernel->tune[i].key, kernel->tune[i].values->pdata[choice[i]], NULL,
                  choice[i]);
}

typedef struct {
    const Kernel *kernel;
    const Rules *rules;
    Space space;
} Tunings;

static bool tuning_allowed(uint64_t index, void *data) {
    const Tunings *tunings = data;
    int choice[MOST_PARAMETERS];
    Point point;
    point.count = 0;
    space_choose(&tunings->space, index, choice);
    point_add_variant(&point, tunings->kernel, choice);
    return rules_allow(tunings->rules, &point);
}

static void expand_kernel(Kernel *kernel, const Rules *rules) {
    Tunings tunings = {kernel, rules, tuning_space(kernel, rules)};
    g_autoptr(GArray) indexes = sample_indexes((uint64_t)tunings.space.size, rules->tunings,
                                               rules->seed, tuning_allowed, &tunings);
    for (guint i = 0; i < indexes->len; i++) {
        Variant *variant = g_malloc(sizeof *variant + kernel->parameters * sizeof(int));
        variant->kernel = kernel;
        space_choose(&tunings.space, g_array_index(indexes, uint64_t, i), variant->choice);
        g_autoptr(GString) label = g_string_new(kernel->name);
        for (size_t p = 0; p < kernel->parameters; p++)
            g_string_append_printf(label, " %s=%s", kernel->tune[p].key, variant_value(variant, p));
        variant->label = intern(label->str);
        variant->tuning = intern(label->str + MIN(strlen(kernel->name) + 1, label->len));
        g_ptr_array_add(kernel->variants, variant);
    }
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
    bool wanted = !sweep->cpu_for_baseline || c->device != CPU;
    FOR_EACH(const char, pattern, sweep->baselines)
        wanted = wanted || baseline_means(pattern, kernel);
    bool suited = wanted && kernel->device == c->device &&
                  (!sweep->workload->suits ||
                   sweep->workload->suits(kernel->built_in, c->values, sweep->options));
    kernel->suited |= suited;
    return suited;
}

/* The runs that `baseline` names; else the vendor's; else the first. That is decided for the device
 * as a whole, so that no mean mixes kinds of baseline: a case that lacks its own has none. A
 * whole program has one by name, if only on the CPU. */
static void mark_baselines(Roster *roster) {
    const DeviceKind *device = ((Variant *)roster->variants->pdata[0])->kernel->device;
    const Kernel *first = NULL;
    bool named = roster->sweep->workload->whole_programs, vendor = false;
    FOR_EACH(const Kernel, kernel, roster->sweep->kernels)
        for (guint i = 0;
             kernel->device == device && kernel->suited && i < kernel->variants->len && !named;
             i++) {
            named |= is_named(roster->sweep, kernel->variants->pdata[i]);
            vendor |= is_vendor(kernel);
            first = first ? first : kernel;
        }
    roster->baseline = g_new0(bool, roster->variants->len);
    for (guint i = 0; i < roster->variants->len; i++) {
        const Variant *variant = roster->variants->pdata[i];
        roster->baseline[i] = named    ? is_named(roster->sweep, variant)
                              : vendor ? is_vendor(variant->kernel)
                                       : !i && variant->kernel == first;
    }
}

static Digest digest_settings(const Roster *roster) {
    const Sweep *sweep = roster->sweep;
    g_autoptr(json_t) settings =
        json_pack("{sO sI sb s[] s[]}", "measure", sweep->measure, "seed", (json_int_t)sweep->seed,
                  "save", sweep->save_output, "options", "baselines");
    const char *key;
    json_t *value;
    g_autoptr(json_t) options = json_copy(sweep->options);
    for (const Option *option = sweep->workload->options; option && option->key; option++)
        if (option->incidental)
            json_object_del(options, option->key);
    json_object_foreach(options, key, value) /* a file counts by its content, elsewhere */
        json_array_append_new(json_object_get(settings, "options"),
                              !json_is_string(value)
                                  ? json_pack("{sO}", key, value)
                                  : json_string(g_path_is_absolute(json_string_value(value))
                                                    ? "file"
                                                    : json_string_value(value)));
    json_object_foreach(sweep->files, key, value)
        json_array_append_new(json_object_get(settings, "options"), json_string(key));
    for (guint i = 0; i < roster->variants->len; i++)
        if (roster->baseline[i])
            json_array_append_new(json_object_get(settings, "baselines"),
                                  json_string(((Variant *)roster->variants->pdata[i])->label));
    return digest_json(settings);
}

void roster_free(Roster *roster) {
    g_ptr_array_unref(roster->variants);
    g_free(roster->baseline);
    g_free(roster);
}

typedef struct {
    Plan *plan;
    GHashTable *rosters; /* by their variants */
    GHashTable *cases;   /* by id */
    GHashTable *series;  /* the newest case of each */
} Expansion;

/* NULL where the case has no runs. */
static const Roster *find_roster(Expansion *expansion, Slice *slice) {
    g_autoptr(GPtrArray) variants = g_ptr_array_new();
    g_autoptr(GHashTable) labels = g_hash_table_new(NULL, NULL);
    size_t own = slice->point.count;
    FOR_EACH(Kernel, kernel, slice->sweep->kernels)
        for (guint i = 0,
                   count = suits(slice->sweep, kernel, &slice->c) ? kernel->variants->len : 0;
             i < count; i++) {
            Variant *variant = kernel->variants->pdata[i];
            point_add_variant(&slice->point, kernel, variant->choice);
            if (rules_allow(slice->rules, &slice->point) &&
                g_hash_table_add(labels, (char *)variant->label))
                g_ptr_array_add(variants, variant);
            slice->point.count = own;
        }
    if (!variants->len)
        return NULL;
    g_autoptr(GBytes) key = g_bytes_new(variants->pdata, variants->len * sizeof(void *));
    Roster *roster = g_hash_table_lookup(expansion->rosters, key);
    if (roster)
        return roster;
    roster = g_new(Roster, 1);
    *roster =
        (Roster){slice->sweep, g_steal_pointer(&variants), .index = expansion->plan->rosters->len};
    g_ptr_array_add(expansion->plan->rosters, roster);
    g_hash_table_insert(expansion->rosters, g_steal_pointer(&key), roster);
    return roster;
}

static bool identifies(const Workload *workload, size_t index, const char *value) {
    if (!value || index < CORE_AXES)
        return value != NULL;
    const Axis *axis = &workload->axes[index - CORE_AXES];
    return !axis->added_later || !same(value, axis->fallback);
}

static Digest identify(const Sweep *sweep, const Case *c) {
    g_autoptr(GString) identity = g_string_sized_new(200);
    g_string_append(g_string_append_c(g_string_append(identity, sweep->name), '\n'),
                    sweep->workload->name);
    for (size_t axis = 0; axis < sweep->axis_count; axis++)
        if (identifies(sweep->workload, axis, c->values[axis]))
            g_string_append_printf(identity, "\n%s=%s", sweep->axes[axis].column, c->values[axis]);
    return digest_bytes(identity->str, identity->len);
}

static void join_series(Expansion *expansion, const Sweep *sweep, Case *c) {
    Case unsized = *c;
    unsized.values[AXIS_SIZE] = NULL;
    char *id = g_strdup(identify(sweep, &unsized).text);
    const Case *previous = g_hash_table_lookup(expansion->series, id);
    c->series = previous ? previous->series : c;
    c->after = previous && previous->open_ended ? previous : NULL;
    g_hash_table_insert(expansion->series, id, c);
}

static void expand_slice(Expansion *expansion, Slice *slice) {
    const Roster *roster = NULL;
    size_t fixed = slice->point.count;
    for (uint64_t index = 0; index < (uint64_t)slice->space.size; index++) {
        int choice[MOST_PARAMETERS];
        space_choose(&slice->space, index, choice);
        slice->point.count = fixed;
        for (size_t d = 0; d < slice->space.count; d++) {
            const Dimension *dimension = slice->space.dimensions[d];
            size_t axis = dimension - slice->sweep->axes;
            bool (*applies)(const char *const *) =
                axis < CORE_AXES ? NULL : slice->sweep->workload->axes[axis - CORE_AXES].applies;
            slice->c.values[axis] =
                !applies || applies(slice->c.values) ? dimension->values->pdata[choice[d]] : NULL;
            if (slice->c.values[axis])
                point_add(&slice->point, dimension->key, slice->c.values[axis], NULL, choice[d]);
            if (axis == AXIS_SIZE)
                slice->c.open_ended = (guint)choice[d] >= slice->sweep->open_from;
        }
        if (!rules_allow(slice->rules, &slice->point))
            continue;
        if (!roster || slice->rules->crossing || slice->sweep->workload->suits)
            roster = find_roster(expansion, slice);
        slice->c.roster = roster;
        slice->c.id = identify(slice->sweep, &slice->c);
        if (!roster || g_hash_table_contains(expansion->cases, slice->c.id.text))
            continue;
        Case *c = g_memdup2(&slice->c, sizeof *c);
        g_hash_table_add(expansion->cases, c->id.text);
        if (isfinite(slice->sweep->cutoff) && c->values[AXIS_SIZE])
            join_series(expansion, slice->sweep, c);
        g_ptr_array_add(expansion->plan->cases, c);
        expansion->plan->runs += roster->variants->len;
    }
}

static int64_t threads_rank(const Case *c) {
    return !c ? 0
           : same(c->values[AXIS_THREADS], "all")
               ? INT64_MAX
               : g_ascii_strtoll(c->values[AXIS_THREADS], NULL, 10);
}

/* Where a whole program has no baseline on its GPU, it is that of the like case on the CPU with the
 * most threads.
 */
static void find_baseline_cases(const Sweep *sweep, const Plan *plan) {
    g_autoptr(GHashTable) on_cpu = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int others = 0; others <= 1; others++)
        FOR_EACH(Case, c, plan->cases) {
            if (c->roster->sweep != sweep || (c->device != CPU) != others)
                continue;
            Case anywhere = *c;
            anywhere.values[AXIS_DEVICE] = anywhere.values[AXIS_THREADS] = NULL;
            Digest id = identify(sweep, &anywhere);
            bool has_own = memchr(c->roster->baseline, true, c->roster->variants->len);
            if (others && !has_own)
                c->against = g_hash_table_lookup(on_cpu, id.text);
            else if (!others && has_own &&
                     threads_rank(c) > threads_rank(g_hash_table_lookup(on_cpu, id.text)))
                g_hash_table_insert(on_cpu, g_strdup(id.text), c);
        }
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

bool sweep_expand(Sweep *sweep, const Rules *rules, Plan *plan, GError **error) {
    FOR_EACH(Kernel, kernel, sweep->kernels)
        if (sweep_uses(sweep, kernel->device))
            expand_kernel(kernel, rules);
    FOR_EACH(const char, pattern, sweep->baselines)
        if (!check_baseline(sweep, pattern, error))
            return false;
    g_autoptr(GHashTable) rosters =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    g_autoptr(GHashTable) cases = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) inputs = choose_inputs(sweep, rules);
    g_autoptr(GHashTable) series = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Expansion expansion = {plan, rosters, cases, series};
    Slice slice = {sweep, rules, .space.size = 1};
    for (guint i = 0; i < inputs->len; i++)
        for (guint device = 0; device < sweep->axes[AXIS_DEVICE].values->len; device++) {
            slice_open(&slice, (int)g_array_index(inputs, uint64_t, i), (int)device);
            expand_slice(&expansion, &slice);
        }
    FOR_EACH(Roster, roster, plan->rosters)
        if (roster->sweep == sweep) {
            mark_baselines(roster);
            roster->settings = digest_settings(roster);
        }
    if (sweep->workload->whole_programs)
        find_baseline_cases(sweep, plan);
    return true;
}
