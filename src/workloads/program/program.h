/* Whole programs are built by run/program/pipeline.c and measured by worker/program.c. */
#pragma once

#include "workloads/workload.h"

enum { AXIS_DATASET = CORE_AXES, AXIS_COMPILER_FLAGS };

extern const Workload program_workload;
