/* Lets a kernel use SpMV's formats and helpers. Include it before their headers, which would
 * declare a kernel's four functions again, for their own problem. */
#pragma once

#include <ksweep/sptrsv.h>

#undef KSWEEP_KERNEL_FUNCTIONS
#define KSWEEP_KERNEL_FUNCTIONS(Problem) struct Problem

#include <ksweep/spmv.h>

#ifndef __cplusplus
/* L, as the formats take it. */
static inline ksweep_spmv as_product(const ksweep_sptrsv *problem) {
    return (ksweep_spmv){problem->rows, problem->rows, problem->nnz, problem->l, problem->host};
}
#endif
