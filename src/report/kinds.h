/* What the kinds of figure share. */
#pragma once

#include "report/figure.h"

/* kinds.c */
Series *add_line(Chart *chart, const Line *line, Drawing drawing);
void add_detail(Series *series, char *more);
void add_to_title(Chart *chart, const char *more);
Mark mark_of(const Panel *panel, const Row *row, double x);
double x_of(const Panel *panel, const Row *row);
double category_of(Scale *scale, GHashTable *places, char *name);
char *category_name(const Panel *panel, const Row *row, const Column *column);

void label_speedups(const Panel *panel, Chart *chart);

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
