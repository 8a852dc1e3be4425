/* The sum over some entries of a sparse row, times x. */
#pragma once

#include <ksweep/value.h>

enum { DOT_LANES = 4, DOT_AHEAD = 1024 };

#ifdef KSWEEP_COMPLEX
/* Part by part, since C's complex product stops to look for infinities. */
static inline ksweep_value dot(const int32_t *columns, const ksweep_value *values,
                               const ksweep_value *x, size_t i, size_t end) {
    ksweep_value by_real = 0, by_imaginary = 0;
    for (; i < end; i++) {
        by_real += __real__ values[i] * x[columns[i]];
        by_imaginary += __imag__ values[i] * x[columns[i]];
    }
    __real__ by_real -= __imag__ by_imaginary;
    __imag__ by_real += __real__ by_imaginary;
    return by_real;
}
#else
typedef ksweep_value ShortVector
    __attribute__((vector_size(DOT_LANES * sizeof(ksweep_value)), aligned(sizeof(ksweep_value))));

static inline __attribute__((always_inline)) ksweep_value dot(const int32_t *columns,
                                                              const ksweep_value *values,
                                                              const ksweep_value *x, size_t i,
                                                              size_t end) {
    ksweep_value sum = 0;
    __builtin_prefetch(&values[i + DOT_AHEAD]);
    __builtin_prefetch(&columns[i + DOT_AHEAD]);
    if (i + DOT_LANES <= end) {
        ShortVector sums = {0};
        for (; i + DOT_LANES <= end; i += DOT_LANES) {
            __builtin_prefetch(&values[i + DOT_AHEAD]);
            ShortVector gathered = {x[columns[i]], x[columns[i + 1]], x[columns[i + 2]],
                                    x[columns[i + 3]]};
            sums += *(const ShortVector *)&values[i] * gathered;
        }
        sum = (sums[0] + sums[2]) + (sums[1] + sums[3]);
    }
    /* Not a loop, which the compiler would vectorise for lengths that cannot occur. */
    if (i + 2 <= end) {
        sum += values[i] * x[columns[i]] + values[i + 1] * x[columns[i + 1]];
        i += 2;
    }
    if (i < end)
        sum += values[i] * x[columns[i]];
    return sum;
}
#endif
