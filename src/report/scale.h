/* The range of a chart's axis, and where its numbers go. */
#pragma once

#include "base/text.h"
#include "report/chart.h"

typedef struct {
    double least, most;
} Range;

/* Takes in a value, if the scale can show it. A range starts as NaN. */
void range_widen(Range *range, const Scale *scale, double value);

Range range_of(const Chart *chart, const Scale *scale);

/* An array of double. */
GArray *tics_of(const Chart *chart, const Scale *scale, Range range);

/* 0.5, 20, 1k, 4Mi, 10µ. `all` are the tics that it stands among: beside 100µ, 0.001 is 1m. */
Short tic_text(double value, const GArray *all);
