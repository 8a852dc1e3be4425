/* A sparse matrix of the file's type, under the rules of ksweep_sparse. */
#pragma once

#include <ksweep/ops.h>
#include <ksweep/value.h>

typedef struct Csr {
    int32_t rows, cols, nnz;
    const int32_t *row_start, *columns;
    const ksweep_value *values;

#ifdef __CUDACC__
    __device__ int32_t length(int64_t row) const {
        return row_start[row + 1] - row_start[row];
    }
#endif
} Csr;

static inline Csr csr_of(const ksweep_sparse *a) {
    const Csr csr = {a->rows,      a->cols,    a->nnz,
                     a->row_start, a->columns, (const ksweep_value *)a->values};
    return csr;
}

/* Of a matrix in host memory. */
static inline int32_t length_of(const Csr *a, int32_t row) {
    return a->row_start[row + 1] - a->row_start[row];
}
