/* The kinds of figure that pool all inputs: profiles, rooflines, thread scaling and heat maps. */
#include "report/kinds.h"

#include <math.h>

enum { STEP_MARKERS = 6 };

/* Dolan and Moré: the share of cases that each kernel does within a factor of the fastest. A case
 * counts once any kernel has been tried on it, and a run that is not ok never solves it. */
void draw_profile(const Panel *panel, Chart *chart) {
    g_autoptr(GHashTable) fastest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    double worst = 1.2;
    FOR_EACH(const Line, line, panel->lines)
        FOR_EACH(const Row, row, line->rows) {
            char *input = row_input_name(row);
            const Row *rival = g_hash_table_lookup(fastest, input);
            if (row->result && row->result->status != STATUS_SKIPPED &&
                (!rival || !row_ok(rival) ||
                 (row_ok(row) && row->result->time.value < rival->result->time.value)))
                g_hash_table_insert(fastest, g_steal_pointer(&input), (Row *)row);
            g_free(input);
        }
    FOR_EACH(const Line, line, panel->lines) {
        Series *series = add_line(chart, line, DRAW_STEPS);
        FOR_EACH(const Row, row, line->rows) {
            g_autofree char *input = row_input_name(row);
            const Row *best = g_hash_table_lookup(fastest, input);
            double ratio = row_ok(row) ? row->result->time.value / best->result->time.value : NAN;
            series_mark(series, (Mark){ratio, 0, NAN, NAN});
            worst = fmax(worst, ratio);
        }
        series_sort(series);
    }
    double end = pow(worst, 1.06), cases = g_hash_table_size(fastest);
    for (guint s = 0; s < chart->series->len; s++) {
        Series *series = chart->series->pdata[s];
        g_autoptr(GArray) ratios = series->marks;
        series->marks = g_array_new(false, false, sizeof(Mark));
        series_mark(series, (Mark){1, 0, NAN, NAN});
        guint solved = 0;
        for (int marker = 0; marker <= STEP_MARKERS;
             marker++) { /* staggered, so that they stay apart */
            double x = marker == STEP_MARKERS
                           ? end
                           : pow(end, (marker + (s + 0.5) / chart->series->len) / STEP_MARKERS);
            for (; solved < ratios->len && g_array_index(ratios, Mark, solved).x <= x; solved++)
                series_mark(series, (Mark){g_array_index(ratios, Mark, solved).x,
                                           100 * (solved + 1) / cases, NAN, NAN});
            series_mark(series, (Mark){x, 100 * solved / cases,
                                       marker == STEP_MARKERS ? NAN : 100 * solved / cases, NAN});
        }
    }
    chart->x = (Scale){
        g_strdup("Time over the fastest kernel's (×)"), true, false, 1, end, chart->x.categories};
    chart->y = (Scale){g_strdup_printf("Share of %s (%%)", text_count((size_t)cases, "case").text),
                       false,
                       false,
                       0,
                       103,
                       chart->y.categories};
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
            series_mark(series, mark_of(panel, row, group->flops / group->bytes));
            cached |= isnan(row_ceiling_fraction(row));
            least = fmin(least, group->flops / group->bytes);
            most = fmax(most, group->flops / group->bytes);
            roof = !roof || group->bandwidth > roof->bandwidth ? group : roof;
        }
    }
    if (roof && !isnan(roof->bandwidth + roof->peak) &&
        panel->figure->series->role != COLUMN_CASE) {
        double ridge = roof->peak / roof->bandwidth,
               corners[] = {fmin(least, ridge) / 2, ridge, fmax(most, ridge) * 2};
        g_autofree char *title = g_strdup_printf("roof: %.0f GB/s, %.0f GFLOP/s",
                                                 1e-9 * roof->bandwidth, 1e-9 * roof->peak);
        Series *series = chart_add(chart, title, DRAW_GUIDE, 0);
        for (size_t i = 0; i < G_N_ELEMENTS(corners); i++)
            series_mark(series,
                        (Mark){corners[i], 1e-9 * fmin(roof->peak, corners[i] * roof->bandwidth),
                               NAN, NAN});
    }
    if (cached)
        add_to_title(chart, "data in cache can pass the roof");
    chart->x.label = g_strdup("Nominal intensity (FLOP/byte)");
    chart->y.label = g_strdup(panel->y->label);
    chart->x.log = chart->y.log = true;
}

/* Each place's geometric mean over inputs of `value`. So that places can be compared, one that
 * lacks an input which another has is a gap. */
typedef struct {
    double x, y, sum;
    guint count;
} Mean;

static void mean_add(GArray *means, double x, double y, double value) {
    Mean *mean = NULL;
    for (guint i = 0; i < means->len && !mean; i++)
        mean = g_array_index(means, Mean, i).x == x && g_array_index(means, Mean, i).y == y
                   ? &g_array_index(means, Mean, i)
                   : NULL;
    if (!mean)
        mean = &g_array_index(g_array_append_vals(means, &(Mean){x, y, 0, 0}, 1), Mean,
                              means->len - 1);
    mean->sum += value > 0 ? log(value) : 0;
    mean->count += value > 0;
}

static guint mean_most(const GArray *means) {
    guint most = 0;
    for (guint i = 0; i < means->len; i++)
        most = MAX(most, g_array_index(means, Mean, i).count);
    return most;
}

static double mean_value(const Mean *mean, guint most) {
    return most && mean->count == most ? exp(mean->sum / most) : NAN;
}

void draw_scaling(const Panel *panel, Chart *chart) {
    double fewest = NAN, most = NAN;
    FOR_EACH(const Line, line, panel->lines)
        FOR_EACH(const Row, row, line->rows) {
            fewest = fmin(fewest, x_of(panel, row));
            most = fmax(most, row_ok(row) ? x_of(panel, row) : NAN);
        }
    if (!(most > fewest))
        return;
    FOR_EACH(const Line, line, panel->lines) {
        g_autoptr(GHashTable) starts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        g_autoptr(GArray) means = g_array_new(false, false, sizeof(Mean));
        FOR_EACH(const Row, row, line->rows)
            if (row_ok(row) && x_of(panel, row) == fewest)
                g_hash_table_insert(starts, row_input_name(row), (Result *)row->result);
        FOR_EACH(const Row, row, line->rows) {
            g_autofree char *input = row_input_name(row);
            const Result *start = g_hash_table_lookup(starts, input);
            if (x_of(panel, row) <= most)
                mean_add(means, x_of(panel, row), 0,
                         start && row_ok(row) ? start->time.value / row->result->time.value : NAN);
        }
        Series *series = add_line(chart, line, DRAW_LINES);
        guint inputs = mean_most(means);
        for (const Mean *mean = (Mean *)means->data;
             means->len && mean < (Mean *)means->data + means->len; mean++)
            series_mark(series, (Mark){mean->x, mean_value(mean, inputs), NAN, NAN});
        series_sort(series);
        if (inputs > 1)
            add_detail(series, g_strdup_printf(" (mean of %u)", inputs));
    }
    Series *ideal = chart_add(chart, "ideal", DRAW_GUIDE, 0);
    series_mark(ideal, (Mark){fewest, 1, NAN, NAN});
    series_mark(ideal, (Mark){most, most / fewest, NAN, NAN});
    chart->x.label = g_strdup(panel->x->label);
    chart->y.label =
        g_strdup_printf("Speed-up over %s (×)", text_count((size_t)fewest, "thread").text);
    chart->x.log = chart->y.log = chart->x.whole = true;
}

void draw_heatmap(const Panel *panel, Chart *chart) {
    g_autoptr(GHashTable) columns = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) rows = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) means = g_array_new(false, false, sizeof(Mean));
    const Column *y = panel->figure->y;
    bool tuned = false;
    FOR_EACH(const Line, line, panel->lines)
        FOR_EACH(const Row, row, line->rows) {
            double across = category_of(&chart->x, columns, category_name(panel, row, panel->x));
            mean_add(means, across, category_of(&chart->y, rows, category_name(panel, row, y)),
                     row->speedup.value);
            tuned |= line->tuned;
        }
    Series *cells = chart_add(chart, NULL, DRAW_CELLS, 0);
    guint inputs = mean_most(means);
    for (const Mean *mean = (Mean *)means->data;
         means->len && mean < (Mean *)means->data + means->len; mean++)
        if (!isnan(mean_value(mean, inputs)))
            series_mark(cells, (Mark){mean->x, mean->y, mean_value(mean, inputs), NAN});
    chart->x.label = g_strdup(panel->x->label);
    chart->y.label = g_strdup(y ? y->label : "");
    chart->cell_label =
        inputs > 1 ? g_strdup_printf("Speed-up (×), mean of %u", inputs) : g_strdup("Speed-up (×)");
    if (tuned)
        add_to_title(chart, "other parameters at their best");
}
