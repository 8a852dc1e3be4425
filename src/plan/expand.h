/* Expands a sweep into variants, cases and their lists of runs. */
#pragma once

#include "plan/space.h"

/* At most this many, since what rules leave out across inputs and devices is not known yet. */
double sweep_count_runs(const Sweep *sweep, const Rules *rules);

bool sweep_expand(Sweep *sweep, const Rules *rules, Plan *plan, GError **error);
void run_list_free(RunList *list);
