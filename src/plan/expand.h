/* From a sweep to its cases and runs. */
#pragma once

#include "plan/space.h"

/* First: makes the variants of the kernels whose `require` or search says how many they have. */
bool sweep_expand_required(Sweep *sweep, GError **error);

/* At most; exclusions are not counted. */
double sweep_count_runs(const Sweep *sweep);

bool sweep_expand(Sweep *sweep, Plan *plan, GError **error);
void run_list_free(RunList *list);
