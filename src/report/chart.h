/* One figure, ready to draw: numbers and words, with nothing of tables or of gnuplot in it. */
#pragma once

#include "base/base.h"

/* A NaN y is a gap. In DRAW_CELLS, `low` is the cell's value. */
typedef struct {
    double x, y, low, high;
} Mark;

typedef enum {
    DRAW_POINTS,
    DRAW_LINES,
    DRAW_BARS,
    DRAW_STEPS,
    DRAW_CURVE, /* a line with only a few markers */
    DRAW_BOXES, /* from `low` to `high`, marked at y */
    DRAW_WHISKERS,
    DRAW_CELLS,
    DRAW_GUIDE, /* a ceiling or an ideal, as a line */
    DRAW_TICKS, /* the same, as a dash at each x */
} Drawing;

typedef struct {
    char *title;       /* NULL keeps it out of the legend */
    char *detail;      /* follows the title, and is never shortened */
    const char *doubt; /* the flags among that; interned, or NULL */
    Drawing drawing;
    int style; /* the same for one kernel in every figure */
    GArray *marks;
    double level; /* of a horizontal line, such as its mean, or NaN */
} Series;

typedef struct {
    char *label;
    bool log;
    bool whole;            /* put the tics at the marks, where those are few */
    double least, most;    /* NaN to follow the marks */
    GPtrArray *categories; /* the names of 0, 1, 2..., or empty */
} Scale;

typedef struct {
    char *name; /* of its files */
    char *title, *cell_label;
    Scale x, y;
    GPtrArray *series;
    GPtrArray *panels; /* charts to stand side by side under one legend, in place of series */
    bool wide;         /* two columns */
    double height;     /* in inches, or NaN */
} Chart;

Chart *chart_new(void);
void chart_free(Chart *chart);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Chart, chart_free)

Series *chart_add(Chart *chart, const char *title, Drawing drawing, int style);
void series_mark(Series *series, Mark mark);
void series_sort(Series *series);

#define FOR_MARKS(mark, series)                                                                 \
    for (Mark * (mark) = (Mark *)(series)->marks->data;                                         \
         (series)->marks->len && (mark) < (Mark *)(series)->marks->data + (series)->marks->len; \
         (mark)++)

/* gnuplot.c: the script, which reads NAME.dat and writes NAME.pdf, .svg and .png; and that data. */
void chart_script(const Chart *chart, const char *style, GString *script, GString *data);
