#include "stencil.h"

#include <string.h>

void ksweep_run(ksweep_context *context, const ksweep_problem *p) {
    const int64_t side = p->side;
    const ksweep_value rate = (ksweep_value)p->rate;
#pragma omp parallel for
    for (int64_t row = 0; row < side; row++) {
        const ksweep_value *restrict in = p->before + row * side;
        ksweep_value *restrict out = p->after + row * side;
        if (row == 0 || row == side - 1) {
            memcpy(out, in, side * sizeof *in);
            continue;
        }
        out[0] = in[0];
        for (int64_t i = 1; i < side - 1; i++)
            out[i] =
                in[i] + rate * (in[i - 1] + in[i + 1] + in[i - side] + in[i + side] - 4 * in[i]);
        out[side - 1] = in[side - 1];
    }
}
