/* The vector workload. */
#pragma once

#include "workloads/built_in.h"
#include "workloads/vector/expression.h"

struct ksweep_problem {
    ksweep_vector vector;
};

/* The number that a value of `strides` or `offsets` gives to an operand. */
int64_t slice_value(const char *value, const char *name, int64_t otherwise);

/* Elements that one call reads or writes, for each of the n. */
int vector_traffic(const Expression *expression);

/* problem.c */

/* What a kernel is handed, but for the addresses. */
ksweep_vector vector_outline(const Expression *expression, int64_t n, const char *strides);

void vector_describe(ksweep_case *c, ksweep_problem *p);
void vector_release(ksweep_case *c);
void vector_fill(ksweep_case *c, const ksweep_problem *p, const char *operand, void *values);
void vector_check(ksweep_case *c, const ksweep_problem *p);
void vector_save(ksweep_case *c, const ksweep_problem *p);
