/* The kinds of figure that mark each row at its own x: lines, bars and speed-ups. */
#include "report/kinds.h"

#include <math.h>

enum {
    MOST_BARS = 60,
    NARROW_BARS = 28,
    NARROW_CATEGORIES = 22,
    NARROW_LINES = 8,
    MEANS_DRAWN = 4
};
enum { CROWD_KERNELS = 3, CROWD_MARKS = 1500, BINS = 12 };

static double value_of(const Panel *panel, const Row *row, const Column *column) {
    return column ? table_number(panel->table, row, column) : NAN;
}

Series *add_line(Chart *chart, const Line *line, Drawing drawing) {
    Series *series = chart_add(chart, *line->name ? line->name : "untuned", drawing, line->style);
    const char *doubt = "";
    size_t doubted = 0, ok = 0;
    FOR_EACH(const Row, row, line->rows) {
        ok += row_ok(row);
        doubted += *result_doubt(row->result) != '\0';
        doubt = doubts_add(doubt, row->result);
    }
    series->detail = g_strdup(!ok ? ": no result" : line->tuned ? " (best tuning)" : "");
    series->doubt = doubt;
    if (doubted)
        add_detail(series, g_strdup_printf(" (%s on %zu)", doubt, doubted));
    return series;
}

void add_detail(Series *series, char *more) {
    g_autofree char *old = series->detail;
    series->detail = g_strconcat(old, more, NULL);
    g_free(more);
}

void add_to_title(Chart *chart, const char *more) {
    g_autofree char *old = chart->title;
    chart->title = g_strconcat(old, "; ", more, NULL);
}

static bool is_rate(const Column *column) {
    return starts_with(column->label, "Throughput") || same(column->name, "ceiling_fraction");
}

/* The y value, with the interval that follows from the time's. */
Mark mark_of(const Panel *panel, const Row *row, double x) {
    double y = value_of(panel, row, panel->y);
    if (isnan(y) || !row_ok(row))
        return (Mark){x, y, NAN, NAN};
    Estimate time = row->result->time;
    if (same(panel->y->name, "speedup"))
        return (Mark){x, y, row->speedup.low, row->speedup.high};
    if (same(panel->y->name, "time_s"))
        return (Mark){x, y, time.low, time.high};
    return is_rate(panel->y) ? (Mark){x, y, y * time.value / time.high, y * time.value / time.low}
                             : (Mark){x, y, NAN, NAN};
}

/* A run that is still to do knows no facts, but another of its case may. */
double x_of(const Panel *panel, const Row *row) {
    const Row *first = row_first_of_case(row);
    double x = value_of(panel, row, panel->x);
    for (size_t i = 0;
         isnan(x) && panel->x && panel->x->role == COLUMN_FACT && i < row->c->list->count; i++)
        x = value_of(panel, &first[i], panel->x);
    return x;
}

static bool x_is_numeric(const Panel *panel) {
    FOR_EACH(const Line, line, panel->lines)
        FOR_EACH(const Row, row, line->rows)
            if (panel->x && isnan(x_of(panel, row)) &&
                (column_is_identity(panel->x) || table_cell(panel->table, row, panel->x).text))
                return false;
    return !panel->x || !same(panel->x->name, "input");
}

/* The place of a name along an axis, which is added if it is new. */
double category_of(Scale *scale, GHashTable *places, char *name) {
    guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, name));
    if (place) {
        g_free(name);
        return place - 1;
    }
    g_ptr_array_add(scale->categories, name);
    g_hash_table_insert(places, name, GUINT_TO_POINTER(scale->categories->len));
    return scale->categories->len - 1;
}

char *category_name(const Panel *panel, const Row *row, const Column *column) {
    return column && same(column->name, "input")
               ? row_input_name(row)
               : g_strdup(column ? table_text(panel->table, row, column) : "");
}

static bool has_one_input(const Panel *panel) {
    const Column *input = table_column(panel->table, "input", NULL);
    FOR_EACH(const Line, line, panel->lines)
        FOR_EACH(const Row, row, line->rows)
            if (table_cell(panel->table, row, input).text !=
                table_cell(panel->table, line->rows->pdata[0], input).text)
                return false;
    return true;
}

static bool spans(const Chart *chart, bool x, double factor) {
    double least = NAN, most = NAN;
    FOR_EACH(const Series, series, chart->series)
        FOR_MARKS(mark, series) {
            double value = x ? mark->x : mark->y;
            least = value > 0 ? fmin(least, value) : least;
            most = fmax(most, value);
        }
    return most > factor * least;
}

/* A ceiling far above all marks would only flatten them. */
static void add_ceiling(Chart *chart, Series *ceiling, bool is_floor) {
    double nearest = NAN;
    FOR_EACH(const Series, series, chart->series)
        FOR_MARKS(mark, series)
            nearest = series == ceiling ? nearest : fmax(nearest, mark->y);
    bool visible = false;
    FOR_MARKS(mark, ceiling)
        visible |= is_floor || chart->y.log || mark->y < 4 * nearest;
    if (!visible)
        g_ptr_array_remove(chart->series, ceiling);
}

/* Marks each row at its x, or its category, and the ceiling beside them. */
static void mark_rows(const Panel *panel, Chart *chart, Drawing drawing, bool categories) {
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) limits = g_array_new(false, false, sizeof(Mark));
    bool is_time = same(panel->y->name, "time_s"),
         one_ceiling = panel->figure->series->role != COLUMN_CASE, memory_bound = true;
    FOR_EACH(const Line, line, panel->lines) {
        Series *series = add_line(chart, line, drawing);
        FOR_EACH(const Row, row, line->rows) {
            Mark mark = mark_of(
                panel, row,
                categories ? category_of(&chart->x, places, category_name(panel, row, panel->x))
                           : x_of(panel, row));
            series_mark(series, mark);
            if (!row_ok(row) || !one_ceiling || isnan(row_ceiling_fraction(row)) ||
                !(is_time || is_rate(panel->y)) || isnan(mark.y + mark.x + row_least_time(row)) ||
                (!column_is_identity(panel->x) || panel->x->role == COLUMN_CASE
                     ? !g_hash_table_add(seen, (void *)row->c)
                     : false))
                continue;
            Mark limit = {mark.x,
                          is_time ? row_least_time(row)
                                  : mark.y * row->result->time.value / row_least_time(row),
                          NAN, NAN};
            g_array_append_val(limits, limit);
            memory_bound &=
                row_least_time(row) == row->result->group->bytes / row->result->group->bandwidth;
        }
        series_sort(series);
    }
    chart->x.label = g_strdup(categories && same(panel->x->name, "input") ? "" : panel->x->label);
    chart->y.label = g_strdup(panel->y->label);
    chart->x.log = !categories && spans(chart, true, 7);
    chart->x.whole = column_is_identity(panel->x);
    chart->y.log = drawing != DRAW_BARS && spans(chart, false, is_time ? 10 : 100);
    Series *ceiling =
        chart_add(chart, memory_bound ? "at memory bandwidth" : "at the measured ceiling",
                  drawing == DRAW_LINES && limits->len > 1 ? DRAW_GUIDE : DRAW_TICKS, 0);
    g_array_append_vals(ceiling->marks, limits->data, limits->len);
    series_sort(ceiling);
    add_ceiling(chart, ceiling, is_time);
}

/* A size that all the inputs along the axis share is said once, in the title. */
static void factor_out_size(const Panel *panel, Chart *chart) {
    const Column *size = table_column(panel->table, "size", NULL);
    const char *ending = strrchr(chart->x.categories->pdata[0], ' ');
    if (!size || !ending || !*table_text(panel->table, panel->first, size))
        return;
    FOR_EACH(const char, name, chart->x.categories)
        if (!g_str_has_suffix(name, ending))
            return;
    g_autofree char *words = g_strconcat("size", ending, NULL);
    add_to_title(chart, words);
    FOR_EACH(char, name, chart->x.categories)
        *strrchr(name, ' ') = 0;
}

/* Bars too many to tell apart, or too unlike to see, become markers. Either way they sit side by
 * side in their category.
 */
static void draw_bars(const Panel *panel, Chart *chart) {
    if (!panel->x || !panel->y)
        return;
    mark_rows(panel, chart, DRAW_BARS, true);
    if (same(panel->x->name, "input") && chart->x.categories->len > 1)
        factor_out_size(panel, chart);
    guint lines = panel->lines->len, count = chart->x.categories->len;
    bool bars = lines * count <= MOST_BARS && !spans(chart, false, 100);
    FOR_EACH(const Line, line, panel->lines)
        bars &= line->rows->len <= count; /* or several would stand in one place */
    for (guint i = 0; i < lines; i++) {
        Series *series = chart->series->pdata[i];
        series->drawing = bars ? DRAW_BARS : DRAW_POINTS;
        FOR_MARKS(mark, series)
            mark->x += (bars ? 0.8 : 0.5) * ((i + 0.5) / lines - 0.5);
    }
    chart->wide = lines * count <= MOST_BARS ? lines * count > NARROW_BARS
                                             : count > NARROW_CATEGORIES || lines > 6;
    chart->y.log = !bars && spans(chart, false, 100);
}

/* A crowd of several kernels' points would hide all but the last drawn. Each becomes a line through
 * its medians in bins of x instead. */
static void thin_crowd(Chart *chart) {
    guint marks = 0, kernels = 0;
    double least = NAN, most = NAN;
    FOR_EACH(const Series, series, chart->series) {
        kernels += series->drawing < DRAW_BARS;
        FOR_MARKS(mark, series) {
            marks += series->drawing < DRAW_BARS;
            least = mark->x > 0 ? fmin(least, mark->x) : least;
            most = fmax(most, mark->x);
        }
    }
    if (kernels < CROWD_KERNELS || marks < CROWD_MARKS || chart->x.categories->len ||
        !(most > least))
        return;
    FOR_EACH(Series, series, chart->series) {
        g_autoptr(GArray) all = series->marks;
        const Mark *mark = (Mark *)all->data, *end = mark + all->len;
        series->marks = g_array_new(false, false, sizeof(Mark));
        series->drawing = !series->title                ? series->drawing
                          : series->drawing < DRAW_BARS ? DRAW_LINES
                                                        : DRAW_GUIDE;
        for (int bin = 1; bin <= BINS && mark < end; bin++) {
            g_autoptr(GArray) values = g_array_new(false, false, sizeof(double));
            const Mark *first = mark;
            for (; mark < end &&
                   (bin == BINS || mark->x <= least * pow(most / least, (double)bin / BINS));
                 mark++)
                g_array_append_vals(values, &mark->y, !isnan(mark->y));
            if (mark > first)
                series_mark(
                    series,
                    (Mark){first[(mark - first) / 2].x,
                           values->len ? median_of((double *)values->data, values->len) : NAN, NAN,
                           NAN});
        }
    }
    add_to_title(chart, "medians in bins");
}

static void mark_line(const Panel *panel, Chart *chart) {
    if (!x_is_numeric(panel))
        draw_bars(panel, chart);
    else if (panel->x && panel->y) {
        mark_rows(panel, chart, has_one_input(panel) ? DRAW_LINES : DRAW_POINTS, false);
        chart->wide = panel->lines->len > NARROW_LINES;
    }
}

static void draw_line(const Panel *panel, Chart *chart) {
    mark_line(panel, chart);
    thin_crowd(chart);
}

/* Each kernel's mean, and the line at 1. */
static void add_means(const Panel *rivals, Chart *chart) {
    g_autoptr(GHashTable) cases = g_hash_table_new(NULL, NULL);
    const Column *x = rivals->x;
    const bool own_cases = rivals->figure->series->role == COLUMN_CASE ||
                           rivals->figure->series->role == COLUMN_FACT ||
                           x->role == COLUMN_PARAMETER;
    FOR_EACH(const Line, line, rivals->lines)
        FOR_EACH(const Row, row, line->rows)
            for (const Row *other = row_first_of_case(row);
                 other < row_first_of_case(row) + row->c->list->count &&
                 !g_hash_table_contains(cases, row->c);
                 other++)
                if (other->baseline)
                    g_hash_table_add(cases, (void *)row->c);
    for (guint i = 0; i < MIN(rivals->lines->len, chart->series->len); i++) {
        Series *series = chart->series->pdata[i];
        const Line *line = rivals->lines->pdata[i];
        const guint all = own_cases ? line->rows->len : g_hash_table_size(cases);
        double sum = 0;
        guint count = 0;
        FOR_MARKS(mark, series) {
            sum += isnan(mark->y) ? 0 : log(mark->y);
            count += !isnan(mark->y);
        }
        double mean = exp(sum / count);
        if (count)
            add_detail(series, g_strdup_printf(": %s%s×", count > 1 ? "geomean " : "",
                                               speedup_text(mean).text));
        if (count && count < all)
            add_detail(series, g_strdup_printf(" on %u of %u", count, all));
        series->level = rivals->lines->len <= MEANS_DRAWN && count > 1 ? mean : NAN;
        series->drawing = series->drawing == DRAW_BARS ? DRAW_POINTS : series->drawing;
    }
}

void label_speedups(const Panel *panel, Chart *chart) {
    const char *baseline = panel_baseline(panel);
    chart_add(chart, NULL, DRAW_GUIDE, 0)->level = 1;
    chart->y.log = true;
    g_free(chart->y.label);

    chart->y.label =
        g_strdup_printf("Speed-up over %s (×)", strlen(baseline) < 30 ? baseline : "the baseline");
}

static void draw_rivals(const Panel *panel, Chart *chart, void (*mark)(const Panel *, Chart *)) {
    g_autoptr(GPtrArray) rivals = panel_rivals(panel);
    Panel narrowed = *panel;
    narrowed.lines = rivals;
    mark(&narrowed, chart);
    add_means(&narrowed, chart);
    if (mark == mark_line)
        thin_crowd(chart);
    label_speedups(panel, chart);
}

static void draw_speedup(const Panel *panel, Chart *chart) {
    draw_rivals(panel, chart, mark_line);
}

static void mark_points(const Panel *panel, Chart *chart) {
    mark_line(panel, chart);
    FOR_EACH(Series, series, chart->series) {
        series->drawing = series->drawing == DRAW_LINES ? DRAW_POINTS : series->drawing;
        FOR_MARKS(mark, series) /* a logarithmic axis would lose it */
            chart->x.log &= !(mark->x <= 0);
    }
}

static void draw_scatter(const Panel *panel, Chart *chart) {
    if (same(panel->y->name, "speedup"))
        draw_rivals(panel, chart, mark_points);
    else
        mark_points(panel, chart);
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

static void draw_sorted(const Panel *panel, Chart *chart) {
    draw_rivals(panel, chart, mark_sorted);
    FOR_EACH(Series, series, chart->series)
        series->level = series->title ? NAN : series->level;
}

const Kind figure_kinds[] = {
    {"throughput", NULL, NULL, false, draw_line},
    {"time", NULL, "time_s", false, draw_line, true},
    {"bars", "input", NULL, false, draw_bars},
    {"speedup", NULL, "speedup", false, draw_speedup},
    {"sorted", NULL, "speedup", true, draw_sorted},
    {"scatter", NULL, "speedup", false, draw_scatter, true},
    {"box", NULL, "speedup", true, draw_boxes, true},
    {"profile", NULL, "time_s", true, draw_profile},
    {"roofline", NULL, "gflops", true, draw_roofline},
    {"scaling", "threads", "time_s", true, draw_scaling},
    {"heatmap", NULL, "speedup", true, draw_heatmap, true},
    {"search", NULL, "time_s", true, draw_search},
    {"importance", NULL, "time_s", true, draw_importance},
    {0},
};
