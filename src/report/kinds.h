/* What the kinds of figure share. */
#pragma once

#include "report/figure.h"

/* Flags that qualify some rows' speed-ups, and how many rows have any. */
typedef struct {
    const char *flags;
    size_t rows;
} Doubts;

/* kinds.c */
void count_doubts(const Line *line, Doubts *doubts);
Series *add_line(Chart *chart, const Line *line, Drawing drawing);
void add_detail(Series *series, char *more); /* takes `more` */
void add_to_title(Chart *chart, const char *more);
Mark mark_of(const Panel *panel, const Row *row, double x);
double x_of(const Panel *panel, const Row *row);
double category_of(Scale *scale, GHashTable *places, char *name);
char *category_name(const Panel *panel, const Row *row, const Column *column);

/* How far from its category's middle series `index` of `count` stands, where all share a width of
 * 1. */
static inline double side_by_side(guint index, guint count) {
    return (index + 0.5) / count - 0.5;
}

/* Each row at its x, or by category where that is no number. */
void mark_lines(const Panel *panel, Chart *chart);
void thin_crowd(Chart *chart);

/* speedups.c */
void label_speedups(const Panel *panel, Chart *chart);
void draw_speedup(const Panel *panel, Chart *chart);
void draw_scatter(const Panel *panel, Chart *chart);
void draw_sorted(const Panel *panel, Chart *chart);

/* boxes.c */
void draw_boxes(const Panel *panel, Chart *chart);

/* pooled.c */
void draw_profile(const Panel *panel, Chart *chart);
void draw_roofline(const Panel *panel, Chart *chart);
void draw_scaling(const Panel *panel, Chart *chart);
void draw_heatmap(const Panel *panel, Chart *chart);

/* tuning.c */
void draw_search(const Panel *panel, Chart *chart);
void draw_importance(const Panel *panel, Chart *chart);
