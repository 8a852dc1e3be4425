/* The one cache of all that ksweep builds.
 *
 * A step's key is the digest of what is known before it runs: its arguments and the files that it
 * starts with. The folder builds/KEY has an entry for each set of inputs that the step has been run
 * on. An entry is a folder with the step's files and their record, and is named after that record's
 * digest, so that damage to any part of it shows. */
#pragma once

#include "build/inputs.h"

typedef enum { BUILD_PENDING, BUILD_OK, BUILD_FAILED, BUILD_TIMEOUT, BUILD_NO_TOOL } BuildStatus;

/* How a step ended. */
typedef struct {
    BuildStatus status;
    char *reason, *log;   /* where it is not ok */
    double timeout;       /* that it ran under */
    char *tool, *version; /* its path, and what it says of itself */
    Inputs inputs;

    char *folder;   /* the entry */
    Digest content; /* of the files in that, but for the record and the logs */
} Outcome;

void outcome_free(Outcome *outcome);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outcome, outcome_free)

/* Remembers which files were looked at, so it serves for one pass over many builds. */
typedef struct Cache Cache;

Cache *cache_new(void);
void cache_free(Cache *cache);

/* The newest entry whose inputs still hold, or NULL. `folder` is the config's. `tool` is the tool's
 * path; on a machine that lacks it, it is NULL, and only the user's sources must hold. */
Outcome *cache_find(Cache *cache, Digest key, const char *folder, const char *tool_name,
                    const char *tool);

/* Makes `scratch` an entry, and completes the outcome. */
bool cache_store(Digest key, const char *scratch, Outcome *outcome, GError **error);

/* For code that a library compiles in this process, from one text. NULL where it is not there. */
GBytes *cache_find_bytes(Digest key);
void cache_store_bytes(Digest key, GBytes *bytes);
