/* A sweep's artifact: its config, sources and journal, with no path of the machine that it ran on.
 */
#pragma once

#include "report/table.h"

/* Writes a .tar.gz file, whose top folder is named after it. */
bool pack_write(const Table *table, const char *path, GError **error);
