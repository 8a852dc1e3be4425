/* Judges the outputs that are on the bench, for the inputs that the last call took. */
#pragma once

#include "worker/bench.h"

/* Names the outputs, the inputs and the claims together. */
Digest judge_identify(Bench *bench, Claims claims);

/* If the same have passed before, raises *error_fraction to theirs. */
bool judge_has_passed(const Bench *bench, Digest identity, double *error_fraction);

/* Fails with ERROR_WRONG. The verdict's metrics are the caller's to clear. */
bool judge_outputs(Bench *bench, Digest identity, Claims claims, Verdict *verdict, GError **error);

/* Runs the workload's reference or check before any kernel can have spoilt the process. Returns
 * whether a kernel that computed nothing would pass. */
bool judge_rehearse(Bench *bench);

bool judge_save(Bench *bench, const char *path, GError **error);
