/* Y = A X on the CPU. <ksweep/spmm.h> describes the problem, and <ksweep/kernel.h> the rules. */
#include <ksweep/spmm.h>

#ifndef SLAB /* sweep.cfg tunes it */
#define SLAB 32
#endif

/* The call that is checked and timed. It sums SLAB columns of a row at a time. */
void ksweep_run(ksweep_context *context, const ksweep_spmm *problem) {
    const ksweep_csr a = problem->a;
    const int64_t width = problem->width;
#pragma omp parallel for schedule(dynamic, 64)
    for (int32_t row = 0; row < problem->rows; row++)
        for (int64_t first = 0; first < width; first += SLAB) {
            const int64_t count = width - first < SLAB ? width - first : SLAB;
            ksweep_sum sums[SLAB] = {0};
            for (int32_t i = a.row_start[row]; i < a.row_start[row + 1]; i++)
                for (int64_t k = 0; k < count; k++)
                    sums[k] +=
                        (ksweep_sum)a.values[i] * problem->x[a.columns[i] * width + first + k];
            for (int64_t k = 0; k < count; k++)
                problem->y[row * width + first + k] = sums[k];
        }
}
