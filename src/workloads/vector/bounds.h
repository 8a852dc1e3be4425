/* Values that carry a bound on their error through an expression, so that cancellation widens the
 * bound just as far as it must. */
#pragma once

#include "base/precision.h"
#include "workloads/vector/expression.h"

/* A value, and how far from it rounding may take a kernel. */
typedef struct {
    long double value;
    double error;
} Bounded;

/* Of a node without operands. `inputs` has one element of each vector. */
double leaf_value(const Expression *expression, const Node *leaf, const double *inputs);

/* The root's value. Its error is NaN where any step leaves its domain, or the precision's range. */
Bounded bounded_value(const Expression *expression, const double *inputs,
                      const Precision *precision);
