#pragma once

#include "report/chart.h"
#include "report/sheet.h"
#include "report/summary.h"

/* explorer.c: the part in which the rows can be sorted, filtered and plotted. */
bool page_append_explorer(const Table *table, const GPtrArray *facets, GString *page,
                          GError **error);

/* report.html: one page that needs no other file. `plots` is the folder with the charts' pictures.
 */
bool page_write(const Table *table, const GPtrArray *facets, const Sheet *summary,
                const GPtrArray *charts, const char *plots, GString *page, GError **error);
