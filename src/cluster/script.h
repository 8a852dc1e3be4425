/* The two scripts that sbatch is given: one for the array of shards, and one for the report. */
#pragma once

#include "plan/plan.h"

/* All paths are absolute. */
typedef struct {
    const Plan *plan;
    const char *config, *frozen, *folder;
    int shards;
    const GArray *wanted; /* shards, as ascending ints */
    bool retry;
} Submission;

/* Below the result folder. */
#define SLURM_FOLDER "slurm"

#define SHARDS_SCRIPT_START "#!/bin/bash\n# Measures a shard of a ksweep sweep in each task."
#define REPORT_SCRIPT_START "#!/bin/bash\n# Writes the tables and figures of a ksweep sweep."

char *script_for_shards(const Submission *submission, GError **error);
char *script_for_report(const Submission *submission);

/* A script's directives, as arguments of sbatch. */
void script_add_directives(const char *script, GStrvBuilder *arguments);
