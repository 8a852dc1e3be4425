/* Named numbers. The journal, the CSV files and the figures carry them without knowing them. */
#pragma once

#include "base/codec.h"

typedef struct {
    const char *name; /* interned */
    const char *unit; /* interned; "" where a table of columns has its label */
    double value;
} Metric;

typedef struct {
    Metric *items;
    size_t count;
} Metrics;

extern const Layout metrics_layout;

/* Replaces any of that name. A value that is not finite is left out. */
void metrics_set(Metrics *metrics, const char *name, const char *unit, double value);
void metrics_set_all(Metrics *metrics, const Metrics *others);

/* NaN where there is none of that name. */
double metrics_get(const Metrics *metrics, const char *name);

void metrics_clear(Metrics *metrics);

/* Whether a text can name a column: letters, digits and _, with no digit first. */
bool is_column_name(const char *text);
