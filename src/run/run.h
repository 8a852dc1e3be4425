/* What the commands ask of this layer. Each ends early, with no error, at a stop signal. */
#pragma once

#include "journal/journal.h"
#include "plan/plan.h"
#include "run/progress.h"

typedef struct {
    const char *folder;
    int shard, shards;
    bool retry;
    Progress *progress;
} RunOptions;

/* Measures what the folder's journal lacks, and leaves all of that read into `journal`, which is
 * new. Returns the ids of the shard's cases. */
GHashTable *run_plan(const Plan *plan, const RunOptions *options, Journal *journal, GError **error);

/* Downloads and compiles all that the plan needs, for this machine and for any other. */
bool run_prepare(const Plan *plan, Progress *progress, GError **error);
