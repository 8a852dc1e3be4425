#pragma once

#include "workloads/workload.h"

/* Builds a user's workload, and has a worker say what it declares. For a PlanSite. */
Workload *own_workload_load(const char *folder, const char *source, GError **error);
