/* The check of a workload that has a `reference`. */
#pragma once

#include "workloads/problem/problem.h"

/* Whether the reference's outputs for these inputs are finite, and well within the precision. */
bool reference_can_take(Problem *problem, DataSet data, void *const *host);

/* Compares the outputs, through ksweep_expect. Fails only where the reference does. */
bool reference_check(Problem *problem, DataSet data, void *const *host, GError **error);
