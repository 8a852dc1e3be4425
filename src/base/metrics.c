#include "base/metrics.h"

#include <math.h>

static Metric *find(const Metrics *metrics, const char *name) {
    for (size_t i = 0; i < metrics->count; i++)
        if (same(metrics->items[i].name, name))
            return &metrics->items[i];
    return NULL;
}

void metrics_set(Metrics *metrics, const char *name, const char *unit, double value) {
    if (!isfinite(value))
        return;
    Metric *metric = find(metrics, name);
    if (!metric) {
        metrics->items = g_renew(Metric, metrics->items, metrics->count + 1);
        metric = &metrics->items[metrics->count++];
    }
    *metric = (Metric){intern(name), intern(unit), value};
}

void metrics_set_all(Metrics *metrics, const Metrics *others) {
    for (size_t i = 0; i < others->count; i++)
        metrics_set(metrics, others->items[i].name, others->items[i].unit, others->items[i].value);
}

double metrics_get(const Metrics *metrics, const char *name) {
    const Metric *metric = find(metrics, name);
    return metric ? metric->value : NAN;
}

void metrics_clear(Metrics *metrics) {
    g_free(metrics->items);
    *metrics = (Metrics){0};
}

bool is_column_name(const char *text) {
    return text && g_regex_match_simple("\\A[A-Za-z_]\\w{0,63}\\z", text, G_REGEX_RAW, 0);
}

/* As { "prepare_s": 0.1, "padding": [12.5, "%"] }. */
static json_t *encode(const void *value) {
    const Metrics *metrics = value;
    json_t *object = json_object();
    for (size_t i = 0; i < metrics->count; i++) {
        const Metric *metric = &metrics->items[i];
        put_number(object, metric->name, metric->value);
        json_t *number = json_object_get(object, metric->name);
        if (*metric->unit)
            json_object_set_new(object, metric->name, json_pack("[Os]", number, metric->unit));
    }
    return object;
}

static void decode(const json_t *object, void *metrics) {
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)object, name, value) {
        const json_t *number = json_is_array(value) ? json_array_get(value, 0) : value;
        const char *unit = json_string_value(json_array_get(value, 1));
        if (json_is_number(number))
            metrics_set(metrics, name, unit ? unit : "", json_number_value(number));
    }
}

static void clear(void *metrics) {
    metrics_clear(metrics);
}

const Layout metrics_layout = {sizeof(Metrics), .encode = encode, .decode = decode, .clear = clear};
