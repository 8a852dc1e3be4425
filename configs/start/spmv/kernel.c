/* y = A x on the CPU. <ksweep/spmv.h> describes the problem, and <ksweep/kernel.h> the rules. To
 * use a format of your own, add a ksweep_prepare as in kernel.cu. */
#include <ksweep/spmv.h>

#ifndef CHUNK /* sweep.cfg tunes it */
#define CHUNK 256
#endif

/* The call that is checked and timed. ksweep_value is float or double. */
void ksweep_run(ksweep_context *context, const ksweep_spmv *problem) {
    const ksweep_csr a = problem->a;
#pragma omp parallel for schedule(dynamic, CHUNK)
    for (int32_t row = 0; row < problem->rows; row++) {
        ksweep_value sum = 0;
        for (int32_t i = a.row_start[row]; i < a.row_start[row + 1]; i++)
            sum += a.values[i] * problem->x[a.columns[i]];
        problem->y[row] = sum;
    }
}
