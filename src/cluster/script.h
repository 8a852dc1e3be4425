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

char *script_job_name(const Plan *plan);
char *script_for_shards(const Submission *submission, GError **error);
char *script_for_report(const Submission *submission);
