/* The kinds of figure that look at all tunings of a kernel on a case: how a search went, and which
 * parameters matter. */
#include "report/kinds.h"

#include <math.h>

enum { MOST_NAMED_CASES = 6 };

/* Those of the row's kernel and case. */
static GPtrArray *rivals_of(const Row *row) {
    const Row *first = row_first_of_case(row);
    GPtrArray *rivals = g_ptr_array_new();
    for (const Row *other = first; other < first + row->c->list->count; other++)
        if (other->run->kernel == row->run->kernel && other->result)
            g_ptr_array_add(rivals, (Row *)other);
    return rivals;
}

/* In a series of steps, a `low` is a marker. */
static void mark_progress(const GPtrArray *rivals, double unit, Series *series) {
    double best = INFINITY;
    for (guint i = 0; i < rivals->len; i++) {
        const Row *row = rivals->pdata[i];
        const double time = row_ok(row) ? row->result->time.value / unit : INFINITY;
        if (time < best) {
            best = time;
            series_mark(series, (Mark){i + 1, best, best, NAN});
        } else if (i + 1 == rivals->len && isfinite(best))
            series_mark(series, (Mark){i + 1, best, NAN, NAN});
    }
}

static size_t count_searches(const Panel *panel) {
    size_t count = 0;
    FOR_EACH(const Line, line, panel->lines)
        FOR_EACH(const Row, row, line->rows)
            count += *row->run->search && row_ok(row);
    return count;
}

/* Cases may differ widely in their times, so several are each shown against their own best. */
void draw_search(const Panel *panel, Chart *chart) {
    const size_t count = count_searches(panel);
    const bool names_cases = count > 1 && count <= MOST_NAMED_CASES;
    FOR_EACH(const Line, line, panel->lines) {
        const char *title = line->name; /* for the first of its series only */
        FOR_EACH(const Row, row, line->rows) {
            if (!*row->run->search || !row_ok(row))
                continue;
            g_autoptr(GPtrArray) rivals = rivals_of(row);
            g_autofree char *input = row_input_name(row);
            g_autofree char *name = g_strconcat(line->name, *input ? ", " : "", input, NULL);
            Series *series = names_cases
                                 ? chart_add(chart, name, DRAW_STEPS, (int)chart->series->len)
                                 : chart_add(chart, title, DRAW_STEPS, line->style);
            title = NULL;
            const double unit = count > 1 ? row->result->time.value : 1;
            mark_progress(rivals, unit, series);
        }
    }
    chart->x.label = g_strdup("Evaluations");
    chart->y.label =
        g_strdup(count > 1 ? "Best time so far, over the winner's (×)" : "Best time so far (s)");
    chart->y.log = true;
}

typedef struct {
    double sum, count;
} Total;

/* The share of the variance of the times' logarithms that the parameter's value explains, less what
 * so many values would explain by chance. */
static double importance_of(const GPtrArray *rivals, const char *parameter) {
    g_autoptr(GHashTable) by_value = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    double sum = 0, squares = 0, count = 0;
    FOR_EACH(const Row, row, rivals) {
        if (!row_ok(row))
            continue;
        char *value = (char *)member_text(row->run->values, parameter);
        if (!g_hash_table_contains(by_value, value))
            g_hash_table_insert(by_value, value, g_new0(Total, 1));
        Total *total = g_hash_table_lookup(by_value, value);
        double logarithm = log(row->result->time.value);
        *total = (Total){total->sum + logarithm, total->count + 1};
        sum += logarithm;
        squares += logarithm * logarithm;
        count++;
    }
    double within = squares, all = squares - sum * sum / count,
           values = g_hash_table_size(by_value);
    g_autoptr(GList) totals = g_hash_table_get_values(by_value);
    for (const GList *each = totals; each; each = each->next)
        within -= pow(((Total *)each->data)->sum, 2) / ((Total *)each->data)->count;
    if (count <= values || !(all > 1e-9))
        return NAN;
    return CLAMP(1 - within / (count - values) / (all / (count - 1)), 0, 1);
}

static double mean_importance(const Line *line, const char *parameter) {
    Total total = {0};
    FOR_EACH(const Row, row, line->rows) {
        g_autoptr(GPtrArray) rivals = rivals_of(row);
        double importance = importance_of(rivals, parameter);
        if (!isnan(importance))
            total = (Total){total.sum + importance, total.count + 1};
    }
    return total.sum / total.count;
}

void draw_importance(const Panel *panel, Chart *chart) {
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH(const Line, line, panel->lines) {
        if (!line->tuned)
            continue;
        Series *series = chart_add(chart, line->name, DRAW_BARS, line->style);
        const Row *any = line->rows->pdata[0];
        const char *name;
        json_t *value;
        json_object_foreach(any->run->values, name, value)
            series_mark(series, (Mark){category_of(&chart->x, places, g_strdup(name)),
                                       100 * mean_importance(line, name), NAN, NAN});
    }
    for (guint i = 0; i < chart->series->len; i++)
        FOR_MARKS(mark, (Series *)chart->series->pdata[i])
            mark->x += 0.8 * side_by_side(i, chart->series->len);
    chart->y.label = g_strdup("Variation explained (%)");
    chart->y.least = 0;
}
