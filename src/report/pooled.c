/* The kinds of figure that pool all inputs: profiles, rooflines, thread scaling and heat maps. */
#include "report/kinds.h"
#include "report/mean.h"

#include <math.h>

enum { STEP_MARKERS = 6 };

/* By the input's name. For one on which no kernel is ok, it is any that was tried. */
static GHashTable *fastest_rows(const Panel *panel) {
    GHashTable *fastest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH(const Line, line, panel->lines)
        FOR_EACH(const Row, row, line->rows) {
            if (!row->result || row->result->status == STATUS_SKIPPED)
                continue;
            g_autofree char *input = row_input_name(row);
            const Row *rival = g_hash_table_lookup(fastest, input);
            if (!rival || !row_ok(rival) || (row_ok(row) && row_is_faster(row, rival)))
                g_hash_table_insert(fastest, g_steal_pointer(&input), (Row *)row);
        }
    return fastest;
}

/* Turns a series of sorted ratios into steps up to `end`. `stagger`, from 0 to 1, moves its markers
 * away from those of other series. */
static void make_steps(Series *series, double cases, double end, double stagger) {
    g_autoptr(GArray) ratios = series->marks;
    series->marks = g_array_new(false, false, sizeof(Mark));
    series_mark(series, (Mark){1, 0, NAN, NAN});
    guint solved = 0;
    for (int marker = 0; marker <= STEP_MARKERS; marker++) {
        const bool is_end = marker == STEP_MARKERS;
        const double x = is_end ? end : pow(end, (marker + stagger) / STEP_MARKERS);
        while (solved < ratios->len && g_array_index(ratios, Mark, solved).x <= x) {
            const double ratio = g_array_index(ratios, Mark, solved++).x;
            series_mark(series, (Mark){ratio, 100 * solved / cases, NAN, NAN});
        }
        const double percent = 100 * solved / cases;
        series_mark(series, (Mark){x, percent, is_end ? NAN : percent, NAN});
    }
}

/* Dolan and Moré: the share of cases that each kernel does within a factor of the fastest. A case
 * counts once any kernel has been tried on it, and a run that is not ok never solves it. */
void draw_profile(const Panel *panel, Chart *chart) {
    g_autoptr(GHashTable) fastest = fastest_rows(panel);
    double worst = 1.2;
    FOR_EACH(const Line, line, panel->lines) {
        Series *series = add_line(chart, line, DRAW_STEPS);
        FOR_EACH(const Row, row, line->rows) {
            if (!row_ok(row))
                continue;
            g_autofree char *input = row_input_name(row);
            const Row *best = g_hash_table_lookup(fastest, input);
            const double ratio = row->result->time.value / best->result->time.value;
            series_mark(series, (Mark){ratio, 0, NAN, NAN});
            worst = fmax(worst, ratio);
        }
        series_sort(series);
    }
    const guint cases = g_hash_table_size(fastest);
    const double end = pow(worst, 1.06);
    for (guint i = 0; i < chart->series->len; i++)
        make_steps(chart->series->pdata[i], cases, end, (i + 0.5) / chart->series->len);
    chart->x.label = g_strdup("Time over the fastest kernel's (×)");
    chart->x.log = true;
    chart->x.least = 1;
    chart->x.most = end;
    chart->y.label = g_strdup_printf("Share of %s (%%)", text_count(cases, "case").text);
    chart->y.least = 0;
    chart->y.most = 103;
}

/* `least` and `most` are the rows' intensities. */
static void add_roof(Chart *chart, const Group *roof, double least, double most) {
    const double ridge = roof->peak / roof->bandwidth;
    const double corners[] = {fmin(least, ridge) / 2, ridge, fmax(most, ridge) * 2};
    g_autofree char *title =
        g_strdup_printf("roof: %.0f GB/s, %.0f GFLOP/s", 1e-9 * roof->bandwidth, 1e-9 * roof->peak);
    Series *series = chart_add(chart, title, DRAW_GUIDE, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(corners); i++) {
        const double gflops = 1e-9 * fmin(roof->peak, corners[i] * roof->bandwidth);
        series_mark(series, (Mark){corners[i], gflops, NAN, NAN});
    }
}

void draw_roofline(const Panel *panel, Chart *chart) {
    const Group *roof = NULL;
    bool cached = false;
    double least = NAN, most = NAN;
    FOR_EACH(const Line, line, panel->lines) {
        Series *series = add_line(chart, line, DRAW_POINTS);
        FOR_EACH(const Row, row, line->rows) {
            const Group *group = row_ok(row) ? row->result->group : NULL;
            if (!group || !(group->flops > 0))
                continue;
            const double intensity = group->flops / group->bytes;
            series_mark(series, mark_of(panel, row, intensity));
            cached |= isnan(row_ceiling_fraction(row));
            least = fmin(least, intensity);
            most = fmax(most, intensity);
            if (!roof || group->bandwidth > roof->bandwidth)
                roof = group;
        }
    }
    const bool lines_share_roof = panel->figure->series->role != COLUMN_CASE;
    if (roof && !isnan(roof->bandwidth + roof->peak) && lines_share_roof)
        add_roof(chart, roof, least, most);
    if (cached)
        add_to_title(chart, "data in cache can pass the roof");
    chart->x.label = g_strdup("Nominal intensity (FLOP/byte)");
    chart->y.label = g_strdup(panel->y->label);
    chart->x.log = chart->y.log = true;
}

/* A place in a figure, with the mean of its speed-ups over the inputs. */
typedef struct {
    double x, y;
    GeometricMean speedup;
} Place;

static Place *place_at(GPtrArray *places, double x, double y) {
    FOR_EACH(Place, place, places)
        if (place->x == x && place->y == y)
            return place;
    Place *place = g_new(Place, 1);
    *place = (Place){x, y};
    g_ptr_array_add(places, place);
    return place;
}

/* A NaN only makes the place known. */
static void add_speedup(GPtrArray *places, double x, double y, double speedup) {
    Place *place = place_at(places, x, y);
    if (speedup > 0)
        mean_add(&place->speedup, speedup);
}

static size_t most_inputs(const GPtrArray *places) {
    size_t most = 0;
    FOR_EACH(const Place, place, places)
        most = MAX(most, place->speedup.count);
    return most;
}

/* So that places can be compared, one that lacks an input which another has is a gap. */
static double speedup_at(const Place *place, size_t inputs) {
    return place->speedup.count == inputs ? mean_value(place->speedup) : NAN;
}

static void mark_scaling(const Panel *panel, const Line *line, double fewest, double most,
                         Chart *chart) {
    g_autoptr(GHashTable) starts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) places = g_ptr_array_new_with_free_func(g_free);
    FOR_EACH(const Row, row, line->rows)
        if (row_ok(row) && x_of(panel, row) == fewest)
            g_hash_table_insert(starts, row_input_name(row), (Result *)row->result);
    FOR_EACH(const Row, row, line->rows) {
        g_autofree char *input = row_input_name(row);
        const Result *start = g_hash_table_lookup(starts, input);
        const double speedup =
            start && row_ok(row) ? start->time.value / row->result->time.value : NAN;
        if (x_of(panel, row) <= most)
            add_speedup(places, x_of(panel, row), 0, speedup);
    }
    Series *series = add_line(chart, line, DRAW_LINES);
    const size_t inputs = most_inputs(places);
    FOR_EACH(const Place, place, places)
        series_mark(series, (Mark){place->x, speedup_at(place, inputs), NAN, NAN});
    series_sort(series);
    if (inputs > 1)
        add_detail(series, g_strdup_printf(" (mean of %zu)", inputs));
}

void draw_scaling(const Panel *panel, Chart *chart) {
    double fewest = NAN, most = NAN;
    FOR_EACH(const Line, line, panel->lines)
        FOR_EACH(const Row, row, line->rows) {
            fewest = fmin(fewest, x_of(panel, row));
            if (row_ok(row))
                most = fmax(most, x_of(panel, row));
        }
    if (!(most > fewest))
        return;
    FOR_EACH(const Line, line, panel->lines)
        mark_scaling(panel, line, fewest, most, chart);
    Series *ideal = chart_add(chart, "ideal", DRAW_GUIDE, 0);
    series_mark(ideal, (Mark){fewest, 1, NAN, NAN});
    series_mark(ideal, (Mark){most, most / fewest, NAN, NAN});
    chart->x.label = g_strdup(panel->x->label);
    chart->y.label =
        g_strdup_printf("Speed-up over %s (×)", text_count((size_t)fewest, "thread").text);
    chart->x.log = chart->y.log = chart->x.whole = true;
}

/* A heat map has no legend, so what that would say goes in its title. */
static void qualify_heatmap(const Panel *panel, Chart *chart) {
    bool tuned = false;
    Doubts doubts = {""};
    FOR_EACH(const Line, line, panel->lines) {
        tuned |= line->tuned;
        count_doubts(line, &doubts);
    }
    if (tuned)
        add_to_title(chart, "other parameters at their best");
    if (doubts.rows) {
        g_autofree char *words = g_strdup_printf("%s on %zu", doubts.flags, doubts.rows);
        add_to_title(chart, words);
    }
}

void draw_heatmap(const Panel *panel, Chart *chart) {
    g_autoptr(GHashTable) columns = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) rows = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) places = g_ptr_array_new_with_free_func(g_free);
    const Column *y = panel->figure->y;
    FOR_EACH(const Line, line, panel->lines)
        FOR_EACH(const Row, row, line->rows) {
            const double across =
                category_of(&chart->x, columns, category_name(panel, row, panel->x));
            const double up = category_of(&chart->y, rows, category_name(panel, row, y));
            add_speedup(places, across, up, row->speedup.value);
        }
    Series *cells = chart_add(chart, NULL, DRAW_CELLS, 0);
    const size_t inputs = most_inputs(places);
    FOR_EACH(const Place, place, places)
        if (!isnan(speedup_at(place, inputs)))
            series_mark(cells, (Mark){place->x, place->y, speedup_at(place, inputs), NAN});
    chart->x.label = g_strdup(panel->x->label);
    chart->y.label = g_strdup(y ? y->label : "");
    chart->cell_label = inputs > 1 ? g_strdup_printf("Speed-up (×), mean of %zu", inputs)
                                   : g_strdup("Speed-up (×)");
    qualify_heatmap(panel, chart);
}
