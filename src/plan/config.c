#include "plan/config.h"

#include <math.h>

enum { LONGEST_RANGE = 1000000, MOST_RANGE_VALUES = 1200000, LONGEST_OPEN_RANGE = 1000 };

static Place place_of_line(const Config *config, int line) {
    const GArray *places = config->mended.places;
    return g_array_index(places, Place, CLAMP(line, 1, (int)places->len) - 1);
}

Config *config_load(const char *path, GError **error) {
    g_autoptr(Config) config = g_new0(Config, 1);
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    config->folder = g_path_get_dirname(absolute);
    config_init(&config->tree);
    if (!mend_config(path, &config->mended, error))
        return NULL;
    if (!config_read_string(&config->tree, config->mended.text->str)) {
        Place place = place_of_line(config, config_error_line(&config->tree));
        const char *cause = config_error_text(&config->tree);
        error_set(error, ERROR_USAGE, "%s:%d: %s; %s", place.file, place.line, cause,
                  strstr(cause, "duplicate") ? "give each key once in a group"
                                             : "a setting looks like: key = value;");
        return NULL;
    }
    config_setting_set_hook(config_root_setting(&config->tree), config);
    return g_steal_pointer(&config);
}

void config_free(Config *config) {
    config_destroy(&config->tree);
    mended_clear(&config->mended);
    g_free(config->folder);
    g_free(config);
}

static Config *config_of(const Setting *setting) {
    while (config_setting_parent(setting))
        setting = config_setting_parent(setting);
    return config_setting_get_hook(setting);
}

Place setting_place(const Setting *setting) {
    return place_of_line(config_of(setting), (int)config_setting_source_line(setting));
}

void setting_prefix(const Setting *setting, GError **error) {
    Place place = setting_place(setting);
    g_autoptr(GError) cause = g_steal_pointer(error);
    error_set(error, ERROR_USAGE, "%s:%d: %s", place.file, place.line, cause->message);
}

/* An item of a list goes by the list's name. */
static const char *setting_name(const Setting *setting) {
    while (setting && !config_setting_name(setting))
        setting = config_setting_parent(setting);
    return setting ? config_setting_name(setting) : "the config";
}

void setting_idle(const Setting *setting, const char *because) {
    Place place = setting_place(setting);
    notice("%s:%d: %s has no effect, because %s", place.file, place.line, setting_name(setting),
           because);
}

size_t setting_count(const Setting *setting) {
    if (!setting)
        return 0;
    return config_setting_is_list(setting) ? config_setting_length(setting) : 1;
}

const Setting *setting_item(const Setting *setting, size_t index) {
    return config_setting_is_list(setting) ? config_setting_get_elem(setting, index) : setting;
}

const Setting *setting_member(const Setting *group, const char *key) {
    return group ? config_setting_get_member(group, key) : NULL;
}

bool setting_check_keys(const Setting *group, const GPtrArray *keys, GError **error) {
    if (!config_setting_is_group(group))
        return setting_fail(group, error, "%s needs a group here: { key = value; ... }",
                            setting_name(group));
    for (int i = 0; i < config_setting_length(group); i++) {
        const Setting *member = config_setting_get_elem(group, i);
        if (!g_ptr_array_find_with_equal_func((GPtrArray *)keys, config_setting_name(member),
                                              g_str_equal, NULL)) {
            error_set_unknown(error, "key", config_setting_name(member), keys);
            return setting_blame(member, error);
        }
    }
    return true;
}

bool setting_check_keys_in(const Setting *group, const char *const *keys, GError **error) {
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    for (; *keys; keys++)
        g_ptr_array_add(known, (char *)*keys);
    return setting_check_keys(group, known, error);
}

bool setting_text(const Setting *setting, const char **text, GError **error) {
    if (!setting)
        return true;
    const char *value =
        setting_count(setting) == 1 ? config_setting_get_string(setting_item(setting, 0)) : NULL;
    if (!value)
        return setting_fail(setting, error, "%s needs a single value here, not a list or a group",
                            setting_name(setting));
    if (!*value)
        return setting_fail(setting, error, "%s has an empty text", setting_name(setting));
    *text = intern(value);
    return true;
}

bool setting_whole(const Setting *setting, int64_t least, int64_t most, int64_t *value,
                   GError **error) {
    const char *text = NULL;
    return setting_text(setting, &text, error) &&
           (!text || parse_count(text, least, most, value, error) || setting_blame(setting, error));
}

bool setting_positive(const Setting *setting, double *value, GError **error) {
    const char *text = NULL;
    if (!setting_text(setting, &text, error))
        return false;
    if (text && !parse_number(text, value, error))
        return setting_blame(setting, error);
    return !text || *value > 0 ||
           setting_fail(setting, error, "%s must be more than 0", setting_name(setting));
}

bool setting_truth(const Setting *setting, bool *value, GError **error) {
    const char *text = NULL;
    if (!setting_text(setting, &text, error))
        return false;
    if (text && !same(text, "true") && !same(text, "false"))
        return setting_fail(setting, error, "%s must be true or false", setting_name(setting));
    *value = text ? same(text, "true") : *value;
    return true;
}

static bool add_value(const Setting *setting, const char *text, const Axis *axis, GPtrArray *values,
                      GError **error) {
    g_autofree char *parsed = axis ? axis_parse(axis, text, error) : g_strdup(text);
    if (!parsed)
        return setting_blame(setting, error);
    g_ptr_array_add(values, (char *)intern(parsed));
    return true;
}

/* One with no `to` ends at `largest`, unless that is -1. */
static bool add_range(const Setting *range, const Axis *axis, int64_t largest, GPtrArray *values,
                      GError **error) {
    const Setting *times = setting_member(range, "times"), *step = setting_member(range, "step");
    int64_t from = -1, to = -1, increment = 0;
    double factor = 0;
    if (!setting_check_keys_in(range, (const char *const[]){"from", "to", "times", "step", NULL},
                               error) ||
        !setting_whole(setting_member(range, "from"), times != NULL, INT64_MAX, &from, error) ||
        !setting_whole(setting_member(range, "to"), from, INT64_MAX, &to, error) ||
        !setting_whole(step, 1, INT64_MAX, &increment, error) ||
        !setting_positive(times, &factor, error))
        return false;
    if (to < 0 && largest >= from) {
        const double farthest = times ? (double)from * pow(factor, LONGEST_OPEN_RANGE)
                                      : (double)from + (double)increment * LONGEST_OPEN_RANGE;
        to = (int64_t)fmin((double)largest, farthest);
    }
    if (from < 0 || to < 0 || !times == !step)
        return setting_fail(range, error, "a range needs from, to, and either times or step");
    if (times && factor <= 1)
        return setting_fail(times, error, "this range never ends; times must be more than 1");
    double steps = times ? log((double)to / (double)from) / log(factor)
                         : (double)(to - from) / (double)increment;
    if (steps >= LONGEST_RANGE)
        return setting_fail(range, error, "this range has %.0f values; the limit is %d",
                            floor(steps) + 1, LONGEST_RANGE);
    if ((config_of(range)->range_values += steps) > MOST_RANGE_VALUES)
        return setting_fail(range, error, "the ranges of one config may have at most %d values",
                            MOST_RANGE_VALUES);
    for (int64_t i = 0, previous = -1;; i++) {
        double value = times ? round((double)from * pow(factor, (double)i))
                             : (double)from + (double)i * (double)increment;
        if (value > (double)to || (double)i > steps + 1 || value >= 0x1p63)
            return true;
        char text[24];
        g_snprintf(text, sizeof text, "%.0f", value);
        if ((int64_t)value != previous && !add_value(range, text, axis, values, error))
            return false;
        previous = (int64_t)value;
    }
}

/* A group that is no range stands for the text "key=value key=value". */
static char *pairs_of(const Setting *group) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; config_setting_is_group(group) && i < config_setting_length(group); i++) {
        const Setting *member = config_setting_get_elem(group, i);
        const char *key = config_setting_name(member), *value = config_setting_get_string(member);
        if (!value ||
            g_strv_contains((const char *const[]){"from", "to", "times", "step", NULL}, key))
            return NULL;
        g_string_append_printf(text, "%s%s=%s", i ? " " : "", key, value);
    }
    return text->len ? g_strdup(text->str) : NULL;
}

bool setting_sizes(const Setting *setting, const Axis *axis, int64_t largest, GPtrArray *values,
                   guint *open_from, GError **error) {
    *open_from = G_MAXUINT;
    if (setting && !setting_count(setting))
        return setting_fail(setting, error, "%s is an empty list", setting_name(setting));
    for (size_t i = 0; i < setting_count(setting); i++) {
        const Setting *item = setting_item(setting, i);
        g_autofree char *pairs = axis && axis->rules.parse ? pairs_of(item) : NULL;
        const char *text = pairs;
        bool range = config_setting_is_group(item) && !pairs;
        if (*open_from != G_MAXUINT)
            return setting_fail(item, error, "a range with no `to` must be the last of its list");
        if (range && !setting_member(item, "to"))
            *open_from = values->len;
        if (range) {
            if (!add_range(item, axis, largest, values, error))
                return false;
            continue;
        }
        if (!pairs && !setting_text(item, &text, error))
            return false;
        if (!add_value(item, text, axis, values, error))
            return false;
    }
    return true;
}

bool setting_values(const Setting *setting, const Axis *axis, GPtrArray *values, GError **error) {
    guint open_from;
    return setting_sizes(setting, axis, -1, values, &open_from, error);
}

bool setting_arguments(const Setting *setting, GPtrArray *arguments, GError **error) {
    const char *text = setting ? config_setting_get_string(setting) : NULL;
    g_auto(GStrv) words = NULL;
    if (!setting_count(setting) || same(text, ""))
        return true;
    if (!text)
        return setting_values(setting, NULL, arguments, error);
    if (!g_shell_parse_argv(text, NULL, &words, error))
        return setting_blame(setting, error);
    for (char **word = words; *word; word++)
        g_ptr_array_add(arguments, (char *)intern(*word));
    return true;
}

json_t *setting_json(const Setting *setting) {
    if (!config_setting_is_aggregate(setting))
        return json_string(config_setting_get_string(setting));
    bool group = config_setting_is_group(setting);
    json_t *json = group ? json_object() : json_array();
    for (int i = 0; i < config_setting_length(setting); i++) {
        const Setting *member = config_setting_get_elem(setting, i);
        if (group)
            json_object_set_new(json, config_setting_name(member), setting_json(member));
        else
            json_array_append_new(json, setting_json(member));
    }
    return json;
}
