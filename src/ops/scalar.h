/* Alpha and beta in the type that a file sums in. */
#pragma once

#include "ops/plan.h"

#include <ksweep/value.h>

typedef struct {
    ksweep_sum value;
    bool is_zero;
} Factor;

static inline Factor factor_of(Scalar scalar) {
    Factor factor;
    factor.is_zero = scalar.real == 0 && scalar.imaginary == 0;
#ifdef KSWEEP_COMPLEX
    const ksweep_real parts[] = {(ksweep_real)scalar.real, (ksweep_real)scalar.imaginary};
    memcpy((void *)&factor.value, parts, sizeof parts);
#else
    factor.value = (ksweep_sum)scalar.real;
#endif
    return factor;
}
