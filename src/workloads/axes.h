#pragma once

#include "workloads/workload.h"

/* From its description and its planning. */
void workload_make_axes(Workload *workload);
