/* Solves L x = b on the CPU. <ksweep/sptrsv.h> describes the problem, and <ksweep/kernel.h> the
 * rules. To analyse the matrix first, add a ksweep_prepare as in kernel.cu. */
#include <ksweep/sptrsv.h>

/* The call that is checked and timed. ksweep_value is float or double. */
void ksweep_run(ksweep_context *context, const ksweep_sptrsv *problem) {
    const ksweep_csr l = problem->l;
    for (int32_t row = 0; row < problem->rows; row++) {
        const int32_t diagonal = l.row_start[row + 1] - 1;
        ksweep_value known = 0;
        for (int32_t i = l.row_start[row]; i < diagonal; i++)
            known += l.values[i] * problem->x[l.columns[i]];
        problem->x[row] = (problem->b[row] - known) * (1 / l.values[diagonal]);
    }
}
