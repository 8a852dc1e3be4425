/* A softmax on the CPU. <ksweep/kernel.h> has the rules. */
#include "softmax.h"

#include <tgmath.h>

/* The call that is checked and timed. */
void ksweep_run(ksweep_context *context, const ksweep_problem *p) {
#pragma omp parallel for
    for (int64_t row = 0; row < p->rows; row++) {
        const ksweep_value *x = p->x + row * p->cols;
        ksweep_value *y = p->y + row * p->cols;
        ksweep_value largest = x[0], sum = 0;
        for (int64_t i = 1; i < p->cols; i++)
            largest = x[i] > largest ? x[i] : largest;
        for (int64_t i = 0; i < p->cols; i++) {
            y[i] = exp(x[i] - largest);
            sum += y[i];
        }
        for (int64_t i = 0; i < p->cols; i++)
            y[i] /= sum;
    }
}
