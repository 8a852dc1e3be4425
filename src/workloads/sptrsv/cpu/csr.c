/* Forward substitution as the textbook has it, on one thread. */
#include <ksweep/sptrsv.h>

void ksweep_run(ksweep_context *context, const ksweep_sptrsv *problem) {
    const ksweep_csr l = problem->l;
    ksweep_value *x = problem->x;
    for (int32_t row = 0; row < problem->rows; row++) {
        const int32_t last = l.row_start[row + 1] - 1;
        ksweep_value sum = problem->b[row];
        for (int32_t i = l.row_start[row]; i < last; i++)
            sum -= l.values[i] * x[l.columns[i]];
        x[row] = sum / l.values[last];
    }
}
