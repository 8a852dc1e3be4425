/* A pass is one trip through memory: a problem of its own, for one generated kernel. */
#pragma once

#include "workloads/vector/expression.h"

typedef struct {
    ksweep_vector p; /* whose `parsed` is the one below */
    Expression e;
} Pass;

/* One pass if `fused`, and else one for each operator that has a vector among its operands.
 * `temporary` gives room for n elements, and is asked as seldom as can be. */
GPtrArray *passes_for(const ksweep_vector *p, bool fused, void *(*temporary)(void *data),
                      void *data);
