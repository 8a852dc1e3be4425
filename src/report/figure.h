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
    bool takes_y; /* in place of its own */
} Kind;

extern const Kind figure_kinds[]; /* ends at a NULL name */

struct Figure {
    const Kind *kind;
    const json_t *settings;
    const Column *x, *y, *series; /* the first two may be NULL */
    const Column *panels;         /* whose values are drawn side by side; or NULL */
};

/* Checks a config's `figures` against a table's columns. */
bool figures_check(const Table *table, const json_t *figures, GError **error);

/* The charts of those figures or, where `figures` is no array, of the default ones. */
GPtrArray *figures_draw(const Table *table, const json_t *figures, GError **error);

/* defaults.c: the few figures that answer each sweep's question, as a config would list them. */
json_t *figures_default(const Table *table);

/* Reads what figures and tables have in common. `keys` and `kinds` end at a NULL. */
bool figure_read(const Table *table, const json_t *settings, const char *const *keys,
                 const Kind *kinds, Figure *figure, GError **error);

/* What its `labels` have in place of a name. */
const char *figure_label(const json_t *settings, const char *name);

/* panel.c: an array of Panel. */
GPtrArray *figure_panels(const Table *table, const Figure *figure);

/* The values that tell it from the figure's other panels, in words; without one column's, if given.
 */
char *panel_title(const Panel *panel, const Column *without);

/* The same, for its files. It is added to `names`, none of which it is. */
char *panel_name(const Panel *panel, const GPtrArray *panels, const Column *without,
                 GHashTable *names);

const char *figure_name(const Figure *figure);
char *unique_name(const char *words, GHashTable *names);

/* groups.c: the cases of a panel, by a column. Numbers of which there are many are put in ranges.
 */
typedef struct {
    GPtrArray *names;
    GHashTable *places; /* of rows among those, from 1 */
} Groups;

Groups groups_of(const Panel *panel, const Column *column);
void groups_clear(Groups *groups);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Groups, groups_clear)

/* -1 where the row has no value. */
static inline int groups_place(const Groups *groups, const Row *row) {
    return GPOINTER_TO_INT(g_hash_table_lookup(groups->places, row)) - 1;
}

/* The lines but those that are their own baseline on every case. */
GPtrArray *panel_rivals(const Panel *panel);

/* The name of the baseline that all its rows have, or else "the fastest baseline". */
const char *panel_baseline(const Panel *panel);
