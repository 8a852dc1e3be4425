/* Everything in a result folder but its journal, made from the journal alone. */
#pragma once

#include "report/table.h"

/* Refuses a folder in which a report would overwrite what ksweep did not write, or write
 * through a link. */
bool report_check_folder(const char *folder, GError **error);

/* Checks a config's figures and tables against a table's columns. */
bool report_check_view(const Table *table, const json_t *view, GError **error);

/* `given` is a config's view, or NULL for those last chosen. Appends the summary for a
 * terminal to `summary`. */
bool report_write(const Table *table, const char *folder, const json_t *given, GString *summary,
                  GError **error);

/* Fails where the file has text that does not start as ksweep's own would. */
bool report_check_file(const char *path, const char *signature, GError **error);

/* Fails where this is a link, or a folder with one anywhere in it. */
bool report_check_links(const char *path, GError **error);

/* After a failure: moves the folder's report to outdated/, until there is a new one. */
void report_set_aside(const char *folder);
