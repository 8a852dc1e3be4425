/* The kinds of figure that show each kernel's speed-ups over the baseline, with their mean. */
#include "report/kinds.h"
#include "report/mean.h"

enum { MEANS_DRAWN = 4, LONGEST_BASELINE = 29 };

static bool case_has_baseline(const Row *row) {
    const Row *first = row_first_of_case(row);
    for (const Row *other = first; other < first + row->c->list->count; other++)
        if (other->baseline)
            return true;
    return false;
}

static guint count_compared_cases(const Panel *panel) {
    g_autoptr(GHashTable) cases = g_hash_table_new(NULL, NULL);
    FOR_EACH(const Line, line, panel->lines)
        FOR_EACH(const Row, row, line->rows)
            if (!g_hash_table_contains(cases, row->c) && case_has_baseline(row))
                g_hash_table_add(cases, (void *)row->c);
    return g_hash_table_size(cases);
}

/* `possible` is the number of marks that it could have had. */
static void add_mean(Series *series, guint possible, bool as_line) {
    GeometricMean speedups = {0};
    FOR_MARKS(mark, series)
        if (!isnan(mark->y))
            mean_add(&speedups, mark->y);
    if (!speedups.count)
        return;
    const double mean = mean_value(speedups);
    const bool is_of_several = speedups.count > 1;
    add_detail(series, g_strdup_printf(": %s%s×", is_of_several ? "geomean " : "",
                                       speedup_text(mean).text));
    if (speedups.count < possible)
        add_detail(series, g_strdup_printf(" on %zu of %u", speedups.count, possible));
    if (as_line && is_of_several)
        series->level = mean;
}

static void add_means(const Panel *rivals, Chart *chart) {
    const ColumnRole series_role = rivals->figure->series->role;
    const bool lines_share_cases = series_role != COLUMN_CASE && series_role != COLUMN_FACT &&
                                   rivals->x->role != COLUMN_PARAMETER;
    const guint cases = count_compared_cases(rivals);
    for (guint i = 0; i < MIN(rivals->lines->len, chart->series->len); i++) {
        Series *series = chart->series->pdata[i];
        const Line *line = rivals->lines->pdata[i];
        const guint possible = lines_share_cases ? cases : line->rows->len;
        add_mean(series, possible, rivals->lines->len <= MEANS_DRAWN);
        if (series->drawing == DRAW_BARS) /* a logarithmic axis has no 0 for them to stand on */
            series->drawing = DRAW_POINTS;
    }
}

void label_speedups(const Panel *panel, Chart *chart) {
    const char *baseline = panel_baseline(panel);
    if (strlen(baseline) > LONGEST_BASELINE)
        baseline = "the baseline";
    chart_add(chart, NULL, DRAW_GUIDE, 0)->level = 1;
    chart->y.log = true;
    g_free(chart->y.label);
    chart->y.label = g_strdup_printf("Speed-up over %s (×)", baseline);
}

static void mark_rivals(const Panel *panel, Chart *chart, void (*mark)(const Panel *, Chart *)) {
    g_autoptr(GPtrArray) rivals = panel_rivals(panel);
    Panel narrowed = *panel;
    narrowed.lines = rivals;
    mark(&narrowed, chart);
    add_means(&narrowed, chart);
}

void draw_speedup(const Panel *panel, Chart *chart) {
    mark_rivals(panel, chart, mark_lines);
    thin_crowd(chart);
    label_speedups(panel, chart);
}

static void mark_points(const Panel *panel, Chart *chart) {
    mark_lines(panel, chart);
    FOR_EACH(Series, series, chart->series) {
        if (series->drawing == DRAW_LINES)
            series->drawing = DRAW_POINTS;
        FOR_MARKS(mark, series)
            if (mark->x <= 0) /* a logarithmic axis would lose it */
                chart->x.log = false;
    }
}

void draw_scatter(const Panel *panel, Chart *chart) {
    if (!same(panel->y->name, "speedup")) {
        mark_points(panel, chart);
        return;
    }
    mark_rivals(panel, chart, mark_points);
    label_speedups(panel, chart);
}

static void mark_sorted(const Panel *panel, Chart *chart) {
    FOR_EACH(const Line, line, panel->lines) {
        Series *series = add_line(chart, line, DRAW_CURVE);
        FOR_EACH(const Row, row, line->rows)
            if (row->baseline)
                series_mark(series, (Mark){row->speedup.value, row->speedup.value, NAN, NAN});
        series_sort(series);
        double rank = 0;
        FOR_MARKS(mark, series)
            mark->x = ++rank;
    }
    chart->x.label = g_strdup("Inputs, sorted by each kernel's speed-up");
    chart->x.whole = true;
}

void draw_sorted(const Panel *panel, Chart *chart) {
    mark_rivals(panel, chart, mark_sorted);
    FOR_EACH(Series, series, chart->series)
        series->level = NAN;
    label_speedups(panel, chart);
}
