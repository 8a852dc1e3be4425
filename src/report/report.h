/* Everything in a result folder but its journal, made from the journal alone. */
#pragma once

#include "report/table.h"

/* Refuses a folder in which a report would overwrite what ksweep did not write. */
bool report_check_folder(const char *folder, GError **error);

/* `given` is a config's figures, or NULL for those last chosen. Appends the summary for a
 * terminal to `summary`. */
bool report_write(const Table *table, const char *folder, const json_t *given, GString *summary,
                  GError **error);

/* Fails where the file has text that does not start as ksweep's own would. */
bool report_check_file(const char *path, const char *signature, GError **error);
