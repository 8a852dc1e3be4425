/* The element types that a sweep can ask for. */
#pragma once

#include "base/base.h"

#include <math.h>

typedef struct {
    const char *name;
    const char *aliases;               /* each between spaces */
    size_t bytes, parts;               /* of an element; a complex one has two parts */
    double epsilon, smallest, largest; /* smallest is the least normal number */
    bool tensor; /* a tensor core's: products of such numbers are summed in f32 */
    enum { FLOATING, UNSIGNED_INTEGER, SIGNED_INTEGER } kind;
} Precision;

extern const Precision precisions[]; /* ends at a NULL name */

const Precision *precision_find(const char *name, GError **error);

/* The two 16-bit formats, rounded to nearest. */
double precision_widen(const Precision *precision, uint16_t bits);
uint16_t precision_narrow(const Precision *precision, double value);

/* These four are for floating-point formats, and take the parts of complex elements one by one. */
static inline bool precision_has_doubles(const Precision *precision) {
    return precision->bytes == precision->parts * sizeof(double);
}

static inline double precision_round(const Precision *precision, double value) {
    if (precision_has_doubles(precision))
        return value;
    if (precision->bytes > sizeof(uint16_t))
        return (float)value;
    return precision_widen(precision, precision_narrow(precision, value));
}

static inline double precision_get(const Precision *precision, const void *array, size_t index) {
    if (precision_has_doubles(precision))
        return ((const double *)array)[index];
    if (precision->bytes > sizeof(uint16_t))
        return ((const float *)array)[index];
    return precision_widen(precision, ((const uint16_t *)array)[index]);
}

static inline void precision_set(const Precision *precision, void *array, size_t index,
                                 double value) {
    if (precision_has_doubles(precision))
        ((double *)array)[index] = value;
    else if (precision->bytes > sizeof(uint16_t))
        ((float *)array)[index] = (float)value;
    else
        ((uint16_t *)array)[index] = precision_narrow(precision, value);
}

/* An error as a fraction of its bound, which may be 0. NaN is infinitely wrong. */
static inline double error_fraction(double difference, double bound) {
    if (difference == 0)
        return 0;
    return isnan(difference) ? INFINITY : fabs(difference) / bound;
}

/* The same, where the two may be the same infinity. */
static inline double error_between(double got, double expected, double bound) {
    if (got == expected)
        return 0;
    return isinf(expected) ? INFINITY : error_fraction(got - expected, bound);
}
