#include "report/filter.h"

#include "base/precision.h"

#include <math.h>

/* Such as "half" for f16. */
static bool is_alias_of(const char *pattern, const char *value) {
    for (const Precision *precision = precisions; precision->name; precision++)
        if (same(precision->name, value))
            return precision_find(pattern, NULL) == precision;
    return false;
}

/* Such as "64Ki" for 65536. */
static bool is_same_count(const char *pattern, const char *value) {
    int64_t count;
    return parse_count(pattern, 0, INT64_MAX, &count, NULL) &&
           same(number_text((double)count).text, value);
}

static bool matches(const char *pattern, const char *value) {
    return same(pattern, value) || is_alias_of(pattern, value) || name_matches(pattern, value) ||
           is_same_count(pattern, value);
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

static bool passes_rule(const Table *table, const Column *column, const json_t *rule,
                        const Row *row) {
    const char *value = table_text(table, row, column);
    /* A rule about a parameter, or about threads, leaves alone the runs that have none. */
    if (!*value && (column->role == COLUMN_PARAMETER || same(column->name, "threads")))
        return true;
    if (json_is_object(rule))
        return is_within(rule, table_number(table, row, column));
    for (size_t i = 0; text_at(rule, i); i++)
        if (matches(text_at(rule, i), value))
            return true;
    return false;
}

bool filter_passes(const Table *table, const json_t *filter, const Row *row) {
    const char *name;
    json_t *rule;
    json_object_foreach((json_t *)filter, name, rule)
        if (!passes_rule(table, table_column(table, name, NULL), rule, row))
            return false;
    return true;
}
