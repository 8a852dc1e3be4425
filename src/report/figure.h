/* From a wish for a figure to the charts that fulfil it.
 *
 * A figure takes the rows that pass its filter, and becomes one chart for each combination of the
 * axes that it does not itself show. So no chart ever mixes devices, precisions or cache states by
 * accident. Where tunings of a kernel fall on one point, the best stands for them. */
#pragma once

#include "report/chart.h"
#include "report/table.h"

typedef struct Figure Figure;

/* The rows that one kernel, or whatever else the series stand for, has in one chart. */
typedef struct {
    const char *name;
    int style;
    GPtrArray *rows; /* one for each point */
    bool tuned;      /* some stand for several tunings */
} Line;

typedef struct {
    const Table *table;
    const Figure *figure;
    const Column *x, *y; /* the figure's, or the kind's own */
    GPtrArray *lines;
    const Row *first;
} Panel;

typedef struct {
    const char *name;
    const char *x, *y; /* the default columns; NULL for the sweep's main fact, and for its rate */
    bool pools_inputs; /* whatever x is, a chart holds all inputs */
    void (*draw)(const Panel *panel, Chart *chart);
} Kind;

extern const Kind figure_kinds[]; /* ends at a NULL name */

struct Figure {
    const Kind *kind;
    const json_t *settings;
    const Column *x, *y, *series; /* the first two may be NULL */
};

/* Checks a config's `figures` against a table's columns. */
bool figures_check(const Table *table, const json_t *figures, GError **error);

/* The charts of those figures or, where `figures` is no array, of the default ones. */
GPtrArray *figures_draw(const Table *table, const json_t *figures, GError **error);

/* defaults.c: the few figures that answer each sweep's question, as a config would list them. */
json_t *figures_default(const Table *table);

/* A cell as a number, also where it is an axis's or a parameter's text. NaN if it is none. */
double table_number(const Table *table, const Row *row, const Column *column);
