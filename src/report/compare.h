/* What changed between two result folders. */
#pragma once

#include "report/table.h"

/* Appends the findings for a terminal to `text`, and writes compare.csv and figures in `folder`. A
 * run has become slower or faster only if its whole interval lies beyond `threshold`, a fraction.
 */
bool compare_tables(const Table *old, const Table *new, double threshold, const char *folder,
                    GString *text, bool *regressed, GError **error);
