#include "report/filter.h"

#include "base/precision.h"

#include <math.h>

static bool matches(const char *pattern, const char *value) {
    int64_t count;
    const Precision *precision =
        same(value, pattern) || *value != 'f' ? NULL : precision_find(pattern, NULL);
    return same(pattern, value) || (precision && same(precision->name, value)) ||
           name_matches(pattern, value) ||
           (parse_count(pattern, 0, INT64_MAX, &count, NULL) &&
            same(number_text((double)count).text, value));
}

static double end_of(const json_t *range, const char *key, double otherwise) {
    double number;
    if (!json_object_get(range, key))
        return otherwise;
    return parse_number(member_text(range, key), &number, NULL) ? number : NAN;
}

static bool is_within(const json_t *range, double number) {
    return number >= end_of(range, "from", -INFINITY) && number <= end_of(range, "to", INFINITY);
}

static bool is_range(const json_t *range) {
    size_t ends = (json_object_get(range, "from") != NULL) + (json_object_get(range, "to") != NULL);
    return ends && ends == json_object_size(range) &&
           end_of(range, "from", -INFINITY) <= end_of(range, "to", INFINITY);
}

bool filter_check(const Table *table, const json_t *filter, GError **error) {
    const char *name;
    json_t *item;
    json_object_foreach((json_t *)filter, name, item) {
        if (!table_column(table, name, error))
            return false;
        if (!text_at(item, 0) && !is_range(item))
            return fail(error,
                        "the filter on %s needs a value or a list of them, or a range as in { from "
                        "= 1e5; to = 1e6; }",
                        name);
    }
    return json_is_object(filter) ||
           fail(error, "filter is a group, as in filter = { precision = \"f64\"; }");
}

bool filter_passes(const Table *table, const json_t *filter, const Row *row) {
    const char *name;
    json_t *patterns;
    json_object_foreach((json_t *)filter, name, patterns) {
        const char *value = table_text(table, row, table_column(table, name, NULL));
        /* A rule about a parameter, or about threads, leaves alone the runs that have none. */
        bool any = !*value && (table_column(table, name, NULL)->role == COLUMN_PARAMETER ||
                               same(name, "threads"));
        if (json_is_object(patterns))
            any |= is_within(patterns, table_number(table, row, table_column(table, name, NULL)));
        for (size_t i = 0; !any && text_at(patterns, i); i++)
            any = matches(text_at(patterns, i), value);
        if (!any)
            return false;
    }
    return true;
}
