/* Keeps a plots folder in step with some charts. */
#pragma once

#include "report/chart.h"

/* Writes each chart's script and data, and has gnuplot, if there is one, draw those that changed.
 * Removes the figures that it wrote earlier and that are no longer wanted. A figure whose script
 * has been edited stays as it is, and the chart gets another name. */
bool plots_write(const char *folder, GPtrArray *charts, GError **error);

/* Moves the figures that it has written to another folder or, for NULL, removes them. */
void plots_move(const char *folder, const char *to);
