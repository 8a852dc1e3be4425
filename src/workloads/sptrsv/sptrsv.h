/* The workload of sparse triangular solves, L x = b. */
#pragma once

#include "workloads/built_in.h"

#include <ksweep/sptrsv.h>

struct ksweep_problem {
    ksweep_sptrsv sptrsv;
};

/* triangle.c: the L of a square matrix. Its values have one or two parts. */
typedef struct {
    Matrix *storage;
    ksweep_matrix matrix;
    int32_t levels;           /* rows in the longest chain of dependencies */
    int32_t changed_diagonal; /* elements that are not the input's */
} Triangle;

/* Fails with ERROR_SKIPPED where there is no system that the precision can solve. Free `storage`
 * either way. */
bool triangle_make(Triangle *triangle, const ksweep_matrix *input, const Precision *precision,
                   bool dominant, GError **error);

/* The magnitude of a row's diagonal element. */
double triangle_diagonal(const Triangle *triangle, int32_t row);

/* problem.c */
void sptrsv_describe(ksweep_case *c, ksweep_problem *p);
void sptrsv_release(ksweep_case *c);
void sptrsv_fill(ksweep_case *c, const ksweep_problem *p, const char *operand, void *values);
void sptrsv_check(ksweep_case *c, const ksweep_problem *p);
void sptrsv_save(ksweep_case *c, const ksweep_problem *p);
