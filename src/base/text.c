#include "base/text.h"

#include <math.h>

Short text_bytes(double bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    size_t unit = 0;
    while (bytes >= 1024 && unit + 1 < G_N_ELEMENTS(units)) {
        bytes /= 1024;
        unit++;
    }
    const int decimals = unit > 0 && bytes < 100 ? 1 : 0;
    Short result;
    g_snprintf(result.text, sizeof result.text, "%.*f %s", decimals, bytes, units[unit]);
    return result;
}

Short text_duration(double seconds) {
    static const struct {
        double from, unit;
        const char *name;
    } units[] = {{172800, 86400, "days"}, {5400, 3600, "h"},  {120, 60, "min"}, {1, 1, "s"},
                 {1e-3, 1e-3, "ms"},      {1e-6, 1e-6, "µs"}, {0, 1e-9, "ns"}};
    size_t i = 0;
    while (i + 1 < G_N_ELEMENTS(units) && seconds < units[i].from)
        i++;
    double value = seconds / units[i].unit;
    const int decimals = value < 10 ? 1 : 0;
    Short result;
    g_snprintf(result.text, sizeof result.text, "%.*f %s", decimals, value, units[i].name);
    return result;
}

Short text_count(size_t count, const char *noun) {
    Short result;
    g_snprintf(result.text, sizeof result.text, "%zu %s%s", count, noun, count == 1 ? "" : "s");
    return result;
}

static double suffix_factor(const char *suffix) {
    static const char prefixes[] = "KMGT";
    if (!*suffix || same(suffix, "L") || same(suffix, "LL"))
        return 1;
    const char *prefix = strchr(prefixes, *suffix == 'k' ? 'K' : *suffix);
    bool binary = same(suffix + 1, "i");
    if (!prefix || (suffix[1] && !binary))
        return NAN;
    return pow(binary ? 1024 : 1000, (double)(prefix - prefixes + 1));
}

bool parse_count(const char *text, int64_t least, int64_t most, int64_t *count, GError **error) {
    char *end;
    double value = g_ascii_strtod(text, &end);
    if (*end == '^' && g_ascii_isdigit(end[1]))
        value = pow(value, g_ascii_strtod(end + 1, &end));
    double factor = suffix_factor(end + (*end == ' '));
    if (end == text || isnan(value * factor))
        return fail(error, "\"%s\" is not a number; write it like 1000, 1e6, \"2^20\" or \"64Ki\"",
                    text);
    value *= factor;
    /* 1.1k is 1100, though its binary product is not. */
    const double rounding = factor > 1 ? fabs(value) * 0x1p-51 : 0;
    if (fabs(value - round(value)) > rounding)
        return fail(error, "%s is not a whole number", text);
    if (value < (double)least)
        return fail(error, "%s is too small; the least is %ld", text, least);
    most = MIN(most, (INT64_C(1) << 53) - 1);
    if (value > (double)most)
        return fail(error, "%s is too large; the limit is %ld", text, most);
    *count = llround(value);
    return true;
}

bool parse_number(const char *text, double *number, GError **error) {
    char *end;
    *number = g_ascii_strtod(text, &end);
    if (end == text || *end || !isfinite(*number))
        return fail(error, "\"%s\" is not a number; write it like 2 or 0.5, with no unit", text);
    return true;
}

bool name_matches(const char *pattern, const char *name) {
    g_autofree char *lower_pattern = g_ascii_strdown(pattern, -1);
    g_autofree char *lower_name = g_ascii_strdown(name, -1);
    return g_pattern_match_simple(lower_pattern, lower_name);
}

/* Two letters that have changed places count as one slip. */
static size_t edit_distance(const char *a, const char *b) {
    enum { LONGEST = 64 };
    size_t rows[3][LONGEST + 1] = {0}, length = strnlen(b, LONGEST), i = 0;
    for (size_t j = 0; j <= length; j++)
        rows[0][j] = j;
    while (i < LONGEST && a[i]) {
        i++;
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *before = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= length; j++) {
            size_t replace =
                above[j - 1] + (g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]));
            row[j] = MIN(replace, MIN(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = MIN(row[j], before[j - 2] + 1);
        }
    }
    return rows[i % 3][length];
}

void error_set_unknown(GError **error, const char *what, const char *given,
                       const GPtrArray *known) {
    const char *nearest = NULL;
    size_t least = strlen(given) / 2 + 1;
    FOR_EACH(const char, name, known) {
        size_t distance = edit_distance(given, name);
        /* Of two that are as near, one with all of the given letters is the likelier. */
        bool wins_tie = nearest && distance == least && given[strspn(given, name)] == '\0';
        if (distance < least || wins_tie) {
            least = distance;
            nearest = name;
        }
    }
    g_autofree char *all = known->len <= 40 ? text_join(known, ", ") : NULL;
    if (nearest)
        error_set(error, ERROR_USAGE, "unknown %s \"%s\"; did you mean \"%s\"?", what, given,
                  nearest);
    else if (all && *all)
        error_set(error, ERROR_USAGE, "unknown %s \"%s\"; choose from %s", what, given, all);
    else
        error_set(error, ERROR_USAGE, "unknown %s \"%s\"", what, given);
}

static char *name_of_row(const void *row) {
    return *(char *const *)row;
}

const void *find_row(const void *table, size_t row_bytes, const char *what, const char *given,
                     GError **error) {
    for (const char *row = table; name_of_row(row); row += row_bytes)
        if (g_ascii_strcasecmp(name_of_row(row), given) == 0)
            return row;
    if (!error)
        return NULL;
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    for (const char *row = table; name_of_row(row); row += row_bytes)
        g_ptr_array_add(known, name_of_row(row));
    error_set_unknown(error, what, given, known);
    return NULL;
}

void csv_append_text(GString *line, const char *text) {
    char *end;
    g_ascii_strtod(text, &end);
    bool formula = *end && strchr("=+-@\t\r", *text);
    bool quoted = strpbrk(text, ",\"\r\n") != NULL;
    g_string_append(line, quoted ? "\"" : "");
    g_string_append(line, formula ? "'" : "");
    for (; *text; text++) {
        if (*text == '"')
            g_string_append_c(line, '"');
        g_string_append_c(line, *text);
    }
    g_string_append(line, quoted ? "\"" : "");
}

char *text_slug(const char *text) {
    GString *slug = g_string_new(NULL);
    for (; *text && slug->len < 100; text++) {
        if (g_ascii_isalnum(*text) || (slug->len && strchr("._", *text)))
            g_string_append_c(slug, *text);
        else if (slug->len && slug->str[slug->len - 1] != '-')
            g_string_append_c(slug, '-');
    }
    if (slug->len && slug->str[slug->len - 1] == '-')
        g_string_truncate(slug, slug->len - 1);
    if (!slug->len)
        g_string_append(slug, "unnamed");
    return g_string_free(slug, false);
}

GPtrArray *text_matches(const char *pattern, const char *text) {
    GPtrArray *found = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL))
        g_ptr_array_add(found, g_match_info_fetch(match, 1));
    return found;
}

char *text_join(const GPtrArray *texts, const char *separator) {
    GString *joined = g_string_new(NULL);
    for (guint i = 0; i < texts->len; i++)
        g_string_append_printf(joined, "%s%s", i ? separator : "", (const char *)texts->pdata[i]);
    return g_string_free(joined, false);
}

Short text_whole(int64_t number) {
    Short result;
    g_snprintf(result.text, sizeof result.text, "%ld", number);
    return result;
}

char *text_shell_word(const char *text) {
    bool plain = *text && !text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_./-")];
    return plain ? g_strdup(text) : g_shell_quote(text);
}

char *parse_word(const char *text, const char *what, const char *const *words, GError **error) {
    const char *const *word = find_named(words, what, text, error);
    return word ? g_strdup(*word) : NULL;
}

char *parse_whole(const char *text, int64_t least, int64_t most, GError **error) {
    int64_t count;
    return parse_count(text, least, most, &count, error) ? g_strdup(text_whole(count).text) : NULL;
}
