/* Box plots: for each kernel and group, the quartiles, the median, and whiskers to the extremes. */
#include "report/kinds.h"

#include <math.h>

enum { NARROW_BOXES = 18 };

static double quantile(const GArray *sorted, double share) {
    const double place = share * (sorted->len - 1), *values = (double *)sorted->data;
    const guint below = (guint)place, above = MIN(below + 1, sorted->len - 1);
    return values[below] + (place - below) * (values[above] - values[below]);
}

static void mark_box(GArray *values, double x, Series *boxes, Series *whiskers) {
    if (!values->len)
        return;
    const double median = median_of((double *)values->data, values->len);
    series_mark(boxes, (Mark){x, median, quantile(values, 0.25), quantile(values, 0.75)});
    series_mark(whiskers, (Mark){x, median, quantile(values, 0), quantile(values, 1)});
}

/* `groups` is NULL for one box of all. */
static void mark_line(const Panel *panel, const Line *line, const Groups *groups, double shift,
                      Chart *chart) {
    Series *whiskers = chart_add(chart, NULL, DRAW_WHISKERS, line->style);
    Series *boxes = add_line(chart, line, DRAW_BOXES);
    g_autoptr(GPtrArray) by_group = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (guint i = 0; i < chart->x.categories->len; i++)
        g_ptr_array_add(by_group, g_array_new(false, false, sizeof(double)));
    FOR_EACH(const Row, row, line->rows) {
        const double value = table_number(panel->table, row, panel->y);
        const int place = groups ? groups_place(groups, row) : 0;
        if (place >= 0 && !isnan(value))
            g_array_append_val(by_group->pdata[place], value);
    }
    for (guint i = 0; i < by_group->len; i++)
        mark_box(by_group->pdata[i], i + shift, boxes, whiskers);
}

void draw_boxes(const Panel *panel, Chart *chart) {
    const bool of_speedups = same(panel->y->name, "speedup");
    const Column *grouping = panel->figure->x;
    g_autoptr(GPtrArray) lines = of_speedups ? panel_rivals(panel) : g_ptr_array_ref(panel->lines);
    Groups groups = {0};
    if (grouping) {
        groups = groups_of(panel, grouping);
        FOR_EACH(const char, name, groups.names)
            g_ptr_array_add(chart->x.categories, g_strdup(name));
    } else
        g_ptr_array_add(chart->x.categories, g_strdup("All inputs"));
    for (guint i = 0; i < lines->len; i++)
        mark_line(panel, lines->pdata[i], grouping ? &groups : NULL,
                  0.8 * side_by_side(i, lines->len), chart);
    chart->x.label = g_strdup(grouping ? grouping->label : "");
    chart->y.label = g_strdup(panel->y->label);
    chart->wide = lines->len * chart->x.categories->len > NARROW_BOXES;
    if (of_speedups)
        label_speedups(panel, chart);
    if (grouping)
        groups_clear(&groups);
}
