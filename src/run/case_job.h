/* The job for some runs of a case. */
#pragma once

#include "run/builds.h"

/* With no runs yet. `device` is a description. */
Job *case_job_new(const Case *c, const json_t *device, JobKind kind);

JobRun *case_job_add(Job *job, const Case *c, const KernelBuild *build, bool baseline);

/* Where a run's output or files go, below the result folder; "" where the sweep keeps none. */
const char *case_saved_name(const Case *c, const Variant *variant, const char *model,
                            Digest fingerprint);
