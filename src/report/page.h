#pragma once

#include "report/chart.h"
#include "report/sheet.h"

/* report.html: one page that needs no other file. `plots` is the folder with the charts' pictures.
 */
bool page_write(const Table *table, const Sheet *summary, const GPtrArray *charts,
                const char *plots, GString *page, GError **error);
