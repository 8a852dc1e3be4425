/* What the builder is asked to do for a run. */
#pragma once

#include "run/builds.h"

/* Sets its `own`, `reference` and `generated` anew. Fails with ERROR_SKIPPED where the kernel has
 * no source for the case. */
bool recipes_choose(KernelBuild *build, const char *target, bool sanitize, GError **error);
void recipes_clear(KernelBuild *build);

/* The first name in the kernel's `tune` that none of its files or flags has, or NULL. */
const char *recipes_unused_tuning(const KernelBuild *build);
