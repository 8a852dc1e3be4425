/* What the commands ask of this layer. Each ends early, with no error, at a stop signal. */
#pragma once

#include "run/recorder.h"

typedef struct {
    const char *folder;
    int shard, shards; /* shard 0 is `submit`, which announces them all */
    bool retry;
    Progress *progress;
} RunOptions;

/* Measures what the folder's journal lacks of a shard, and leaves all of that read into `journal`,
 * which is new. `progressed` says whether any run was finished. */
bool run_plan(const Plan *plan, const RunOptions *options, Journal *journal, bool *progressed,
              GError **error);

/* The same, but it only journals the plan and the kernels' sources, for jobs that are to come. */
bool run_announce(const Plan *plan, const RunOptions *options, Builds *builds, Journal *journal,
                  GError **error);

/* What went wrong in preparing. The user has been told of it. */
typedef struct {
    size_t downloads, builds;
    const Kernel *unusable; /* one that compiles with none of its tunings, or NULL */
} Setbacks;

/* Compiles all that the plan needs, for this machine and for any other. */
Builds *run_prepare(const Plan *plan, bool with_downloads, Setbacks *setbacks, Progress *progress,
                    GError **error);

/* Builds and checks each run, and times none. Returns an array of Checked, which point to the
 * builds.
 */
GArray *run_check(const Plan *plan, Builds *builds, Progress *progress, GError **error);
