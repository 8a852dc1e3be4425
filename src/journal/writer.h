/* Appends to a result folder's journal. Each process has a file of its own, so writers need no
 * locks against each other, and a crash can tear only the last line of one file. */
#pragma once

#include "base/base.h"

typedef struct Writer Writer;

/* Claims the folder's shard, such as "1/4", for as long as the writer lives. */
Writer *writer_open(const char *folder, const char *shard, GError **error);
void writer_close(Writer *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Writer, writer_close)

/* Stores the plan and starts the log with the session's record. Records are stamped later than
 * `newest`, whatever this machine's clock says. */
bool writer_begin(Writer *writer, const GString *plan, json_t *session, int64_t newest,
                  GError **error);

/* Stamps a record with its type and time, and appends it. */
bool writer_append(Writer *writer, const char *type, json_t *record, GError **error);

/* The shards that some process has claimed just now. */
GPtrArray *writer_running_shards(const char *folder);
