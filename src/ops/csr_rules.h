/* The rules of ksweep_sparse, for the host and the GPU. */
#pragma once

#include "ops/plan.h"

#ifdef __CUDACC__
#define ON_ANY_DEVICE __host__ __device__
#else
#define ON_ANY_DEVICE
#endif

typedef enum {
    ROW_SOUND,
    ROW_STARTS_WRONG,
    ROW_ENDS_WRONG,
    ROW_RUNS_BACKWARDS,
    ROW_OFF_DIAGONAL, /* its last entry, if it has any */
    ROW_SINGULAR
} RowFault;

/* Of a real or complex value, in f32 or f64. */
static inline ON_ANY_DEVICE bool value_is_zero(const ksweep_sparse *a, int64_t entry) {
    const float *narrow = (const float *)a->values;
    const double *wide = (const double *)a->values;
    if (a->type == KSWEEP_TYPE_F32)
        return narrow[entry] == 0;
    if (a->type == KSWEEP_TYPE_C32)
        return narrow[2 * entry] == 0 && narrow[2 * entry + 1] == 0;
    if (a->type == KSWEEP_TYPE_F64)
        return wide[entry] == 0;
    return wide[2 * entry] == 0 && wide[2 * entry + 1] == 0;
}

/* All but the order and the range of its columns. */
static inline ON_ANY_DEVICE RowFault fault_of_row(const ksweep_sparse *a, int32_t row,
                                                  bool is_triangle) {
    const int32_t start = a->row_start[row], end = a->row_start[row + 1];
    if (row == 0 && start != 0)
        return ROW_STARTS_WRONG;
    if (end > a->nnz || (row == a->rows - 1 && end != a->nnz))
        return ROW_ENDS_WRONG;
    if (start < 0 || end < start)
        return ROW_RUNS_BACKWARDS;
    if (is_triangle && (start == end || a->columns[end - 1] != row))
        return ROW_OFF_DIAGONAL;
    if (is_triangle && value_is_zero(a, end - 1))
        return ROW_SINGULAR;
    return ROW_SOUND;
}
