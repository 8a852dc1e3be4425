#include "sddmm.h"

void ksweep_run(ksweep_context *context, const ksweep_problem *p) {
#pragma omp parallel for schedule(dynamic, 64)
    for (int64_t row = 0; row < p->rows; row++)
        for (int32_t entry = p->a.row_start[row]; entry < p->a.row_start[row + 1]; entry++) {
            const ksweep_value *left = p->left + row * p->rank;
            const ksweep_value *right = p->right + (int64_t)p->a.columns[entry] * p->rank;
            ksweep_value sum = 0;
#pragma omp simd reduction(+ : sum)
            for (int32_t k = 0; k < p->rank; k++)
                sum += left[k] * right[k];
            p->out[entry] = p->a.values[entry] * sum;
        }
}
