/* The kinds of figure that mark each row at its own x: lines and bars. */
#include "report/kinds.h"

#include "report/scale.h"

#include <math.h>

enum { MOST_BARS = 60, NARROW_BARS = 28, NARROW_CATEGORIES = 22, NARROW_LINES = 8 };
enum { CROWD_KERNELS = 3, CROWD_MARKS = 1500, BINS = 12 };

static double value_of(const Panel *panel, const Row *row, const Column *column) {
    return column ? table_number(panel->table, row, column) : NAN;
}

void count_doubts(const Line *line, Doubts *doubts) {
    FOR_EACH(const Row, row, line->rows)
        if (*result_doubt(row->result)) {
            doubts->flags = doubts_add(doubts->flags, row->result);
            doubts->rows++;
        }
}

static const char *detail_of(const Line *line) {
    FOR_EACH(const Row, row, line->rows)
        if (row_ok(row))
            return line->tuned ? " (best tuning)" : "";
    return ": no result";
}

Series *add_line(Chart *chart, const Line *line, Drawing drawing) {
    Series *series = chart_add(chart, *line->name ? line->name : "untuned", drawing, line->style);
    Doubts doubts = {""};
    count_doubts(line, &doubts);
    series->detail = g_strdup(detail_of(line));
    series->doubt = doubts.flags;
    if (doubts.rows)
        add_detail(series, g_strdup_printf(" (%s on %zu)", doubts.flags, doubts.rows));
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
    if (is_rate(panel->y))
        return (Mark){x, y, y * time.value / time.high, y * time.value / time.low};
    return (Mark){x, y, NAN, NAN};
}

/* A run that is still to do knows no facts, but another of its case may. */
double x_of(const Panel *panel, const Row *row) {
    double x = value_of(panel, row, panel->x);
    if (!panel->x || panel->x->role != COLUMN_FACT)
        return x;
    const Row *first = row_first_of_case(row);
    for (size_t i = 0; isnan(x) && i < row->c->list->count; i++)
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
    if (!column)
        return g_strdup("");
    if (same(column->name, "input"))
        return row_input_name(row);
    return g_strdup(table_text(panel->table, row, column));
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

typedef enum { ALONG_X, ALONG_Y } Direction;

/* Of the marks that a logarithmic axis could show. */
static Range positive_range(const Chart *chart, Direction direction) {
    Range range = {NAN, NAN};
    FOR_EACH(const Series, series, chart->series)
        FOR_MARKS(mark, series)
            range_widen(&range, &(Scale){.log = true}, direction == ALONG_X ? mark->x : mark->y);
    return range;
}

static bool spans(const Chart *chart, Direction direction, double factor) {
    const Range range = positive_range(chart, direction);
    return range.most > factor * range.least;
}

/* Where the rows would be at their device's limits. */
typedef struct {
    GArray *marks;
    GHashTable *cases; /* that have one */
    bool memory_bound; /* all are */
} Limits;

static void add_limit(const Panel *panel, const Row *row, Mark mark, Limits *limits) {
    const bool is_time = same(panel->y->name, "time_s");
    const bool lines_share_limits = panel->figure->series->role != COLUMN_CASE;
    if (!row_ok(row) || !lines_share_limits || !(is_time || is_rate(panel->y)))
        return;
    const double least_time = row_least_time(row);
    if (isnan(row_ceiling_fraction(row)) || isnan(mark.x + mark.y + least_time))
        return;
    const bool case_has_one_x = !column_is_identity(panel->x) || panel->x->role == COLUMN_CASE;
    if (case_has_one_x && !g_hash_table_add(limits->cases, (void *)row->c))
        return;
    const Group *group = row->result->group;
    const double y = is_time ? least_time : mark.y * row->result->time.value / least_time;
    const Mark limit = {mark.x, y, NAN, NAN};
    g_array_append_val(limits->marks, limit);
    limits->memory_bound &= least_time == group->bytes / group->bandwidth;
}

/* A ceiling far above all marks would only flatten them. */
static void add_ceiling(Chart *chart, const Limits *limits, Drawing of_rows, bool is_floor) {
    const double highest = positive_range(chart, ALONG_Y).most;
    const char *title = limits->memory_bound ? "at memory bandwidth" : "at the measured ceiling";
    const bool as_line = of_rows == DRAW_LINES && limits->marks->len > 1;
    Series *ceiling = chart_add(chart, title, as_line ? DRAW_GUIDE : DRAW_TICKS, 0);
    g_array_append_vals(ceiling->marks, limits->marks->data, limits->marks->len);
    series_sort(ceiling);
    bool visible = false;
    FOR_MARKS(mark, ceiling)
        visible |= is_floor || chart->y.log || mark->y < 4 * highest;
    if (!visible)
        g_ptr_array_remove(chart->series, ceiling);
}

/* Marks each row at its x, or for bars in its category, and the ceiling beside them. */
static void mark_rows(const Panel *panel, Chart *chart, Drawing drawing) {
    const bool categories = drawing == DRAW_BARS, is_time = same(panel->y->name, "time_s");
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) limited_cases = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) limit_marks = g_array_new(false, false, sizeof(Mark));
    Limits limits = {limit_marks, limited_cases, .memory_bound = true};
    FOR_EACH(const Line, line, panel->lines) {
        Series *series = add_line(chart, line, drawing);
        FOR_EACH(const Row, row, line->rows) {
            double x;
            if (categories)
                x = category_of(&chart->x, places, category_name(panel, row, panel->x));
            else
                x = x_of(panel, row);
            const Mark mark = mark_of(panel, row, x);
            series_mark(series, mark);
            add_limit(panel, row, mark, &limits);
        }
        series_sort(series);
    }
    const bool names_inputs = categories && same(panel->x->name, "input");
    chart->x.label = g_strdup(names_inputs ? "" : panel->x->label);
    chart->y.label = g_strdup(panel->y->label);
    chart->x.log = !categories && spans(chart, ALONG_X, 7);
    chart->x.whole = column_is_identity(panel->x);
    chart->y.log = !categories && spans(chart, ALONG_Y, is_time ? 10 : 100);
    add_ceiling(chart, &limits, drawing, is_time);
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
    mark_rows(panel, chart, DRAW_BARS);
    if (same(panel->x->name, "input") && chart->x.categories->len > 1)
        factor_out_size(panel, chart);
    guint lines = panel->lines->len, count = chart->x.categories->len;
    bool bars = lines * count <= MOST_BARS && !spans(chart, ALONG_Y, 100);
    FOR_EACH(const Line, line, panel->lines)
        bars &= line->rows->len <= count; /* or several would stand in one place */
    for (guint i = 0; i < lines; i++) {
        Series *series = chart->series->pdata[i];
        series->drawing = bars ? DRAW_BARS : DRAW_POINTS;
        FOR_MARKS(mark, series)
            mark->x += (bars ? 0.8 : 0.5) * side_by_side(i, lines);
    }
    if (lines * count <= MOST_BARS)
        chart->wide = lines * count > NARROW_BARS;
    else
        chart->wide = count > NARROW_CATEGORIES || lines > 6;
    chart->y.log = !bars && spans(chart, ALONG_Y, 100);
}

/* At the x of the middle one. */
static Mark median_mark(const Mark *marks, guint count) {
    g_autofree double *values = g_new(double, count);
    size_t known = 0;
    for (guint i = 0; i < count; i++)
        if (!isnan(marks[i].y))
            values[known++] = marks[i].y;
    return (Mark){marks[count / 2].x, known ? median_of(values, known) : NAN, NAN, NAN};
}

/* The bins are evenly wide on a logarithmic axis. */
static void keep_medians(Series *series, Range range) {
    g_autoptr(GArray) all = series->marks;
    series->marks = g_array_new(false, false, sizeof(Mark));
    guint next = 0;
    for (int bin = 1; bin <= BINS; bin++) {
        const double end = range.least * pow(range.most / range.least, (double)bin / BINS);
        const guint first = next;
        while (next < all->len && (bin == BINS || g_array_index(all, Mark, next).x <= end))
            next++;
        if (next > first)
            series_mark(series, median_mark(&g_array_index(all, Mark, first), next - first));
    }
}

/* A crowd of several kernels' points would hide all but the last drawn. Each becomes a line through
 * its medians in bins of x instead. */
void thin_crowd(Chart *chart) {
    guint marks = 0, kernels = 0;
    FOR_EACH(const Series, series, chart->series)
        if (series->drawing < DRAW_BARS) {
            kernels++;
            marks += series->marks->len;
        }
    const Range range = positive_range(chart, ALONG_X);
    if (kernels < CROWD_KERNELS || marks < CROWD_MARKS || chart->x.categories->len ||
        !(range.most > range.least))
        return;
    FOR_EACH(Series, series, chart->series) {
        if (series->title)
            series->drawing = series->drawing < DRAW_BARS ? DRAW_LINES : DRAW_GUIDE;
        keep_medians(series, range);
    }
    add_to_title(chart, "medians in bins");
}

void mark_lines(const Panel *panel, Chart *chart) {
    if (!x_is_numeric(panel))
        draw_bars(panel, chart);
    else if (panel->x && panel->y) {
        mark_rows(panel, chart, has_one_input(panel) ? DRAW_LINES : DRAW_POINTS);
        chart->wide = panel->lines->len > NARROW_LINES;
    }
}

static void draw_line(const Panel *panel, Chart *chart) {
    mark_lines(panel, chart);
    thin_crowd(chart);
}

const Kind figure_kinds[] = {
    {"throughput", .draw = draw_line},
    {"time", .y = "time_s", .draw = draw_line, .takes_y = true},
    {"bars", .x = "input", .draw = draw_bars},
    {"speedup", .y = "speedup", .draw = draw_speedup},
    {"sorted", .y = "speedup", .pools_inputs = true, .draw = draw_sorted},
    {"scatter", .y = "speedup", .draw = draw_scatter, .takes_y = true},
    {"box", .y = "speedup", .pools_inputs = true, .draw = draw_boxes, .takes_y = true},
    {"profile", .y = "time_s", .pools_inputs = true, .draw = draw_profile},
    {"roofline", .y = "gflops", .pools_inputs = true, .draw = draw_roofline},
    {"scaling", .x = "threads", .y = "time_s", .pools_inputs = true, .draw = draw_scaling},
    {"heatmap", .y = "speedup", .pools_inputs = true, .draw = draw_heatmap, .takes_y = true},
    {"search", .y = "time_s", .pools_inputs = true, .draw = draw_search},
    {"importance", .y = "time_s", .pools_inputs = true, .draw = draw_importance},
    {0},
};
