/* Everything in a result folder but its journal, made from the journal alone. */
#pragma once

#include "report/table.h"

/* Refuses a folder in which a report would overwrite what ksweep did not write. */
bool report_check_folder(const char *folder, GError **error);

/* `figures` is a config's, or NULL for those that the journal has. Appends the summary for a
 * terminal to `summary`. */
bool report_write(const Table *table, const char *folder, const json_t *figures, GString *summary,
                  GError **error);
