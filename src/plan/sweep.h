/* Reads one sweep's axes and settings. */
#pragma once

#include "plan/plan.h"
#include "plan/section.h"

/* The keys that a sweep of this workload takes. */
void sweep_add_keys(const Workload *workload, GPtrArray *keys);

/* `workload` is NULL where the config names none, which then fails. */
bool sweep_read(const Section *section, const Workload *workload, PlanSite site, Sweep *sweep,
                GError **error);
void sweep_free(Sweep *sweep);
