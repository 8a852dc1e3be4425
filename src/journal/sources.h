/* Copies of the user's files that a sweep was built from, in journal/sources. Each is named after
 * its digest, and a list for each plan and shard says which path had which. */
#pragma once

#include "journal/journal.h"

/* Only its owner may look inside. */
bool sources_make_folder(const char *folder, GError **error);

/* `paths` and `root`, the config's folder, are absolute. `in_doubt` is for files that may have
 * changed since they were built from. */
bool sources_keep(const char *folder, const char *plan, const char *shard, const char *root,
                  const GPtrArray *paths, bool in_doubt, GError **error);

/* Those of a session's plan: {"root", "home", "in_doubt", "files": {path from the root: digest}}. A
 * file that was too large to keep has the digest "". NULL where there is no list. */
json_t *sources_of(const Session *session);

char *sources_copy_path(const Session *session, const char *digest);
