#include "report/chart.h"

#include <math.h>

static void series_free(Series *series) {
    g_array_unref(series->marks);
    g_free(series->title);
    g_free(series->detail);
    g_free(series);
}

static Scale scale_new(void) {
    return (Scale){.least = NAN, .most = NAN, .categories = g_ptr_array_new_with_free_func(g_free)};
}

Chart *chart_new(void) {
    Chart chart = {.x = scale_new(),
                   .y = scale_new(),
                   .series = g_ptr_array_new_with_free_func((GDestroyNotify)series_free),
                   .panels = g_ptr_array_new_with_free_func((GDestroyNotify)chart_free),
                   .height = NAN};
    return g_memdup2(&chart, sizeof chart);
}

void chart_free(Chart *chart) {
    g_ptr_array_unref(chart->series);
    g_ptr_array_unref(chart->panels);
    g_ptr_array_unref(chart->x.categories);
    g_ptr_array_unref(chart->y.categories);
    g_free(chart->x.label);
    g_free(chart->y.label);
    g_free(chart->name);
    g_free(chart->title);
    g_free(chart->cell_label);
    g_free(chart);
}

Series *chart_add(Chart *chart, const char *title, Drawing drawing, int style) {
    Series *series = g_new(Series, 1);
    *series = (Series){.title = g_strdup(title),
                       .drawing = drawing,
                       .style = style,
                       .marks = g_array_new(false, false, sizeof(Mark)),
                       .level = NAN};
    g_ptr_array_add(chart->series, series);
    return series;
}

void series_mark(Series *series, Mark mark) {
    if (!isnan(mark.x))
        g_array_append_val(series->marks, mark);
}

static int by_x(const void *a, const void *b) {
    return (((const Mark *)a)->x > ((const Mark *)b)->x) -
           (((const Mark *)a)->x < ((const Mark *)b)->x);
}

void series_sort(Series *series) {
    g_array_sort(series->marks, by_x);
}
