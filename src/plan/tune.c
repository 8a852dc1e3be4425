#include "plan/tune.h"

#include <math.h>

static const char *truth_as_number(const char *text) {
    if (same(text, "true"))
        return "1";
    return same(text, "false") ? "0" : text;
}

static char *parse_whole_value(const char *text, GError **error) {
    return parse_whole(truth_as_number(text), 0, INT64_MAX, error);
}

/* A value becomes a line of C, and one word of the `tuning` column. A size, such as 4Ki or 2^10, is
 * not C, and 2^10 would even compile. */
static char *parse_macro_value(const char *text, GError **error) {
    if (g_regex_match_simple("\\A[\\d.]+(\\^\\d+|[kKMGT]i?)\\z", text, 0, 0))
        return parse_whole_value(text, error);
    if (!strpbrk(text, "\r\n\f\\=") && !strstr(text, "/*") && !strstr(text, "//"))
        return g_strdup(truth_as_number(text));
    error_set(error, ERROR_USAGE,
              "a tuning value cannot hold a line break, a backslash, = or a comment");
    return NULL;
}

bool tune_read(const Setting *tune, Kernel *kernel, GError **error) {
    if (!tune)
        return true;
    if (!config_setting_is_group(tune) || config_setting_length(tune) > MOST_TUNED)
        return setting_fail(
            tune, error,
            "tune is a group of at most %d parameters, as in tune = { BLOCK = [128, 256]; }",
            MOST_TUNED);
    const Axis values = {.rules.parse = kernel->built_in ? parse_whole_value : parse_macro_value};
    kernel->tune = g_new(Dimension, config_setting_length(tune));
    for (int i = 0; i < config_setting_length(tune); i++) {
        const Setting *member = config_setting_get_elem(tune, i);
        const char *name = intern(config_setting_name(member));
        if (kernel->built_in && !g_strv_contains(kernel->built_in->tunable, name))
            continue;
        Dimension *parameter = &kernel->tune[kernel->parameters++];
        *parameter = (Dimension){name, name, g_ptr_array_new()};
        if (strpbrk(name, "-*"))
            return setting_fail(member, error,
                                "%s becomes a macro, so it can hold only letters, digits and _",
                                name);
        if (!setting_values(member, &values, parameter->values, error))
            return false;
        parameter->numbers = g_new(double, parameter->values->len);
        for (guint v = 0; v < parameter->values->len; v++)
            if (!parse_number(parameter->values->pdata[v], &parameter->numbers[v], NULL))
                parameter->numbers[v] = NAN;
    }
    return true;
}
