/* Builds whole programs: translates, compiles, and keeps both in the cache.
 *
 * A step's key is the digest of its files and arguments. Its outcome is the folder
 * programs/KEY/TOOL, where TOOL is the digest of the tool that ran. So a machine without the tool
 * finds it too. Failures are kept as well, until `retry`. */
#pragma once

#include "run/build.h"

/* Completes the builds, each with its reference, and adds their files' paths to the set `read`. */
bool pipeline_make(const GPtrArray *builds, bool retry, GHashTable *read, Progress *progress,
                   GError **error);
