/* The SpMV workload, y = A x. */
#pragma once

#include "workloads/built_in.h"

#include <ksweep/spmv.h>

struct ksweep_problem {
    ksweep_spmv spmv;
};

/* vector_file.c: `length` values, each of `parts` numbers, from a MatrixMarket file or a plain list
 * of numbers. From pages_allocate. */
double *spmv_read_vector(const char *path, int32_t length, size_t parts, GError **error);

/* problem.c */
void spmv_describe(ksweep_case *c, ksweep_problem *p);
void spmv_release(ksweep_case *c);
void spmv_fill(ksweep_case *c, const ksweep_problem *p, const char *operand, void *values);
void spmv_check(ksweep_case *c, const ksweep_problem *p);
void spmv_save(ksweep_case *c, const ksweep_problem *p);
