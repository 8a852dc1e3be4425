#include "plan/rules.h"

#include "plan/kernels.h"

#include <math.h>

/* What a key of a rule stands for. */
typedef struct {
    const char *key;
    int axis;              /* -1 for kernels and parameters */
    GPtrArray *dimensions; /* a parameter has one in each kernel that tunes it */
} Subject;

static void subject_clear(Subject *subject) {
    g_clear_pointer(&subject->dimensions, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Subject, subject_clear)

/* An axis answers to its column's name too. */
static bool find_subject(const Sweep *sweep, const char *name, Subject *subject, GError **error) {
    *subject = (Subject){intern(name), -1, g_ptr_array_new()};
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    FOR_EACH(Kernel, kernel, sweep->kernels)
        for (size_t i = 0; i < kernel->parameters; i++) {
            Dimension *parameter = &kernel->tune[i];
            g_ptr_array_add(known, (char *)parameter->key);
            if (same(parameter->key, name))
                g_ptr_array_add(subject->dimensions, parameter);
        }
    for (size_t axis = 0; axis < sweep->axis_count && !subject->dimensions->len; axis++) {
        const Dimension *dimension = &sweep->axes[axis];
        if (*dimension->key)
            g_ptr_array_add(known, (char *)dimension->key);
        if (same(dimension->key, name) || same(dimension->column, name) ||
            (axis == AXIS_INPUT && same(sweep->workload->planning.input_column, name)) ||
            (axis == AXIS_SIZE && same(sweep->workload->size_column, name))) {
            subject->key = dimension->key;
            subject->axis = (int)axis;
            g_ptr_array_add(subject->dimensions, (Dimension *)dimension);
        }
    }
    if (!subject->dimensions->len && (same(name, "kernels") || same(name, "kernel")))
        subject->key = intern("kernels");
    else if (!subject->dimensions->len)
        return fail_unknown(error, "axis or tuning parameter", name, known);
    return true;
}

static bool read_zip_group(const Setting *setting, const Sweep *sweep, int number, Rules *rules,
                           GError **error) {
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    if (!setting_values(setting, NULL, names, error))
        return false;
    if (names->len < 2)
        return setting_fail(setting, error,
                            "zip ties two or more axes, as in zip = [\"sizes\", \"threads\"]");
    const Dimension *first = NULL;
    guint axes = 0;
    FOR_EACH(const char, name, names) {
        g_auto(Subject) subject = {0};
        if (!find_subject(sweep, name, &subject, error))
            return setting_blame(setting, error);
        if (!subject.dimensions->len)
            return setting_fail(setting, error,
                                "kernels cannot be zipped; use exclude, or a sweep for each");
        if (!g_hash_table_insert(rules->zipped, (char *)subject.key, GINT_TO_POINTER(number)))
            return setting_fail(setting, error, "%s is zipped twice; name it in one list", name);
        axes += subject.axis >= 0;
        FOR_EACH(const Dimension, dimension, subject.dimensions) {
            first = first ? first : dimension;
            if (dimension->values->len != first->values->len)
                return setting_fail(
                    setting, error,
                    "zip needs lists of one length, but %s has %u values and %s has %u", first->key,
                    first->values->len, dimension->key, dimension->values->len);
        }
    }
    rules->crossing |= axes && axes < names->len;
    return true;
}

static bool read_zip(const Setting *zip, const Sweep *sweep, Rules *rules, GError **error) {
    if (!zip)
        return true;
    const bool has_several_groups =
        setting_count(zip) && config_setting_is_list(setting_item(zip, 0));
    if (!has_several_groups)
        return read_zip_group(zip, sweep, 1, rules, error);
    for (size_t i = 0; i < setting_count(zip); i++)
        if (!read_zip_group(setting_item(zip, i), sweep, (int)i + 1, rules, error))
            return false;
    return true;
}

/* A value that matches nothing is a slip, and would leave in what the user meant to leave out. */
static bool check_pattern(const Sweep *sweep, const Subject *subject, const char *pattern,
                          GError **error) {
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    FOR_EACH(const Dimension, dimension, subject->dimensions)
        g_ptr_array_extend(known, dimension->values, NULL, NULL);
    for (guint i = 0; subject->axis == AXIS_INPUT && i < sweep->inputs->len; i++)
        g_ptr_array_add(known, ((Input *)sweep->inputs->pdata[i])->label);
    for (guint i = 0; !subject->dimensions->len && i < sweep->kernels->len; i++)
        g_ptr_array_add(known, (char *)((Kernel *)sweep->kernels->pdata[i])->name);
    FOR_EACH(const char, value, known)
        if (name_matches(pattern, value))
            return true;
    g_autofree char *what = g_strdup_printf("value of %s", subject->key);
    return subject->axis == AXIS_DEVICE || fail_unknown(error, what, pattern, known);
}

static bool read_exclusion(const Setting *group, const Sweep *sweep, Rules *rules, GError **error) {
    if (!config_setting_is_group(group) || !config_setting_length(group))
        return setting_fail(
            group, error,
            "exclude lists groups, as in exclude = ({ BLOCK = 1024; precisions = \"f64\"; })");
    GHashTable *exclusion =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_ptr_array_add(rules->exclusions, exclusion);
    int axes = 0;
    for (int i = 0; i < config_setting_length(group); i++) {
        const Setting *member = config_setting_get_elem(group, i);
        g_auto(Subject) subject = {0};
        if (!find_subject(sweep, config_setting_name(member), &subject, error))
            return setting_blame(member, error);
        GPtrArray *patterns = g_ptr_array_new();
        g_hash_table_insert(exclusion, (char *)subject.key, patterns);
        axes += subject.axis >= 0;
        const Axis *axis = subject.axis > AXIS_INPUT ? &sweep->workload->axes[subject.axis] : NULL;
        if (!setting_values(member, axis, patterns, error))
            return false;
        FOR_EACH(const char, pattern, patterns)
            if (!check_pattern(sweep, &subject, pattern, error))
                return setting_blame(member, error);
    }
    rules->crossing |= axes && axes < config_setting_length(group);
    return true;
}

static bool read_sample(const Setting *sample, const Sweep *sweep, Rules *rules, GError **error) {
    bool tuned = false;
    FOR_EACH(const Kernel, kernel, sweep->kernels)
        tuned |= kernel->parameters > 0;
    if (!sample || !config_setting_is_group(sample)) {
        int64_t *meant = tuned ? &rules->tunings : &rules->inputs;
        return setting_whole(sample, 1, MOST_RUNS, meant, error);
    }
    int64_t seed = (int64_t)rules->seed;
    bool read =
        setting_check_keys_in(sample, (const char *const[]){"tunings", "inputs", "seed", NULL},
                              error) &&
        setting_whole(setting_member(sample, "tunings"), 1, MOST_RUNS, &rules->tunings, error) &&
        setting_whole(setting_member(sample, "inputs"), 1, MOST_RUNS, &rules->inputs, error) &&
        setting_whole(setting_member(sample, "seed"), 0, INT64_MAX, &seed, error);
    rules->seed = seed;
    if (rules->tunings && !tuned)
        setting_idle(setting_member(sample, "tunings"), "no kernel is tuned");
    return read && (rules->tunings || rules->inputs ||
                    setting_fail(sample, error, "sample needs a number of tunings or of inputs"));
}

/* A baseline gets its best, so all of its tunings are measured, unless one is named. */
static bool is_to_be_searched(const Sweep *sweep, const Kernel *kernel) {
    FOR_EACH(const char, pattern, sweep->baselines)
        if (name_matches(pattern, kernel->name))
            return false;
    return kernel->parameters && !(kernel->built_in && kernel->built_in->vendor);
}

static bool read_search(const Section *section, Sweep *sweep, GError **error) {
    const Setting *search = section_get(section, "search");
    SearchLimits *limits = &sweep->search;
    if (!search)
        return true;
    const Setting *tunings =
        config_setting_is_group(search) ? setting_member(search, "tunings") : NULL;
    const Setting *seconds =
        config_setting_is_group(search) ? setting_member(search, "seconds") : NULL;
    *limits = (SearchLimits){MOST_SEARCHED, INFINITY, sweep->settings.seed};
    if (!setting_check_keys_in(search, (const char *const[]){"tunings", "seconds", "seed", NULL},
                               error) ||
        !setting_whole(tunings, 1, MOST_SEARCHED, &limits->tunings, error) ||
        !setting_positive(seconds, &limits->seconds, error) ||
        !setting_whole(setting_member(search, "seed"), 0, INT64_MAX, &limits->seed, error))
        return false;
    if (!tunings && !seconds)
        return setting_fail(
            search, error,
            "search needs a limit, as in search = { tunings = 100; seconds = 600; }");
    if (sweep->rules->tunings)
        return setting_fail(search, error, "search and sample both choose tunings; keep one");
    bool any = false;
    FOR_EACH(Kernel, kernel, sweep->kernels)
        any |= kernel->searched = is_to_be_searched(sweep, kernel);
    if (!any && setting_member(section->group, "search"))
        setting_idle(search, "no kernel but a baseline is tuned");
    return true;
}

static Digest digest_setting(const Setting *setting) {
    g_autoptr(json_t) value = setting ? setting_json(setting) : json_null();
    return digest_json(value);
}

bool rules_read(const Section *section, Sweep *sweep, GError **error) {
    const Setting *exclude = section_get(section, "exclude"), *zip = section_get(section, "zip");
    Rules *rules = sweep->rules = g_new(Rules, 1);
    *rules = (Rules){
        .written = digest_format("%s %s", digest_setting(exclude).text, digest_setting(zip).text),
        .zipped = g_hash_table_new(NULL, NULL),
        .exclusions = g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref),
        .seed = sweep->settings.seed};
    for (size_t i = 0; i < setting_count(exclude); i++)
        if (!read_exclusion(setting_item(exclude, i), sweep, rules, error))
            return false;
    return read_zip(zip, sweep, rules, error) &&
           read_sample(section_get(section, "sample"), sweep, rules, error) &&
           read_search(section, sweep, error);
}
