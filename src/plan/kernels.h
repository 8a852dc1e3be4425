/* Reads `kernels` and `baseline`. */
#pragma once

#include "plan/plan.h"
#include "plan/section.h"

bool kernels_read(const Section *section, Sweep *sweep, GError **error);
void kernel_free(Kernel *kernel);

/* Whether a baseline's pattern, without any tuning after the name, fits the kernel. */
bool baseline_means(const char *pattern, const Kernel *kernel);

/* Checks a source file that a setting names, and gives its interned path from `folder`. */
bool source_read(const Setting *setting, const char *text, const char *folder, const char **source,
                 GError **error);
