#include "plan/measure.h"

#include "device/counters.h"

const char *const measure_keys[] = {"tolerance", "budget", "timeout", "samples",
                                    "timing",    "guards", NULL};

static bool read_timing(const Setting *setting, Measure *measure, GError **error) {
    static const char *const timings[] = {"graph", "wall", NULL};
    if (!setting_text(setting, &measure->timing, error))
        return false;
    g_autofree char *word = parse_word(measure->timing, "timing", timings, error);
    measure->timing = intern(word);
    return word || setting_blame(setting, error);
}

/* A sweep's `measure` overrides the top level's key by key. Whichever of `samples` and `tolerance`
 * or `budget` comes later decides when to stop. */
static bool read_group(const Setting *group, Sweep *sweep, GError **error) {
    Measure *measure = &sweep->settings.measure;
    if (!setting_check_keys_in(group, measure_keys, error))
        return false;
    const Setting *tolerance = setting_member(group, "tolerance");
    const Setting *budget = setting_member(group, "budget");
    if (tolerance || budget)
        measure->samples = 0;
    if (!setting_positive(tolerance, &measure->tolerance, error) ||
        !setting_positive(budget, &measure->budget, error) ||
        !setting_positive(setting_member(group, "timeout"), &sweep->timeout, error) ||
        !setting_whole(setting_member(group, "samples"), 1, 1000000, &measure->samples, error) ||
        !read_timing(setting_member(group, "timing"), measure, error) ||
        !setting_truth(setting_member(group, "guards"), &measure->guards, error))
        return false;
    if (measure->samples && tolerance)
        setting_idle(tolerance, "samples fixes the count");
    if (measure->samples && budget)
        setting_idle(budget, "samples fixes the count");
    return measure->tolerance < 1 ||
           setting_fail(tolerance, error, "tolerance is a fraction: write 0.01 for 1%%");
}

static bool read_counters(const Setting *setting, Measure *measure, GError **error) {
    enum { MOST_COUNTERS = 32 };
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    if (!setting_values(setting, NULL, names, error))
        return false;
    FOR_EACH(const char, name, names)
        if (!counter_check(name, error))
            return setting_blame(setting, error);
    g_autofree char *all = text_join(names, " ");
    measure->counters = intern(all);
    return names->len <= MOST_COUNTERS ||
           setting_fail(setting, error, "a sweep has at most %d counters", MOST_COUNTERS);
}

bool measure_read(const Section *section, Sweep *sweep, GError **error) {
    const Setting *root = config_root_setting(&section->config->tree);
    const Setting *common = root == section->group ? NULL : setting_member(root, "measure");
    const Setting *own = setting_member(section->group, "measure");
    Measure *measure = &sweep->settings.measure;
    *measure = (Measure){.tolerance = 0.01, .budget = 2, .timing = intern("graph"), .guards = true};
    sweep->timeout = 300;
    return setting_truth(section_get(section, "energy"), &measure->energy, error) &&
           read_counters(section_get(section, "counters"), measure, error) &&
           (!common || read_group(common, sweep, error)) && (!own || read_group(own, sweep, error));
}

bool measure_check_misplaced(const Setting *group, const GPtrArray *keys, GError **error) {
    for (const char *const *key = measure_keys; *key && config_setting_is_group(group); key++) {
        const Setting *setting = setting_member(group, *key);
        if (!setting ||
            g_ptr_array_find_with_equal_func((GPtrArray *)keys, *key, g_str_equal, NULL))
            continue;
        const char *value = config_setting_get_string(setting);
        const char *quote = same(*key, "timing") ? "\"" : "";
        return setting_fail(setting, error,
                            "%s belongs in measure: write measure = { %s = %s%s%s; };", *key, *key,
                            quote, value ? value : "...", quote);
    }
    return true;
}
