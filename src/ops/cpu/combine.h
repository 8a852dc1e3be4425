/* A method's `combine` on the CPU. */
#pragma once

#include "ops/cpu/values.h"
#include "ops/scalar.h"

static void combine_stretch(const Combination *c, int64_t first, int64_t end) {
    const Factor alpha = factor_of(c->alpha), beta = factor_of(c->beta);
    const void *in = c->in;
    void *out = c->out;
    for (size_t i = (size_t)first; i < (size_t)end; i++) {
        ksweep_sum sum = 0;
        if (!alpha.is_zero)
            sum = alpha.value * value_at(in, i);
        if (!beta.is_zero)
            sum += beta.value * value_at(out, i);
        set_value(out, i, sum);
    }
}

static void combine(const ksweep_plan *plan, const Combination *c) {
    enum { STRETCH = 4096, SHARED_FROM = 1 << 15 };
    const int64_t in_row = (c->cols - 1) / STRETCH + 1;
#pragma omp parallel for collapse(2) num_threads(plan->threads) if (c->rows * c->cols > SHARED_FROM)
    for (int64_t row = 0; row < c->rows; row++)
        for (int64_t stretch = 0; stretch < in_row; stretch++) {
            const int64_t first = stretch * STRETCH;
            const int64_t end = stretch == in_row - 1 ? c->cols : first + STRETCH;
            combine_stretch(c, row * c->ld + first, row * c->ld + end);
        }
}
