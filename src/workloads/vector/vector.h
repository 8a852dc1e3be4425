/* The vector workload. */
#pragma once

#include "workloads/vector/expression.h"
#include "workloads/workload.h"

extern const Workload vector_workload;

/* The number that a value of `strides` or `offsets` gives to an operand. */
int64_t slice_value(const char *value, const char *name, int64_t otherwise);

/* Elements that one call reads or writes, for each of the n. */
int vector_traffic(const Expression *expression);

/* problem.c */

/* What a kernel is handed, but for the addresses. */
ksweep_vector vector_outline(const Expression *expression, int64_t n, const char *strides);

bool vector_pose(void *input, const Request *request, Problem *problem, GError **error);
void vector_discard(Problem *problem);
void vector_fill(Problem *problem, Dataset dataset, int operand);
void vector_arguments(const Problem *problem, void *arguments);
bool vector_check(Problem *problem, Dataset dataset, double *fraction, GError **error);
void vector_save(const Problem *problem, GString *text);
