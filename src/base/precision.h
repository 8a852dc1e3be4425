/* The element types that a sweep can ask for. */
#pragma once

#include "base/base.h"

typedef struct {
    const char *name;
    const char *aliases;               /* each between spaces */
    size_t bytes, parts;               /* of an element; a complex one has two parts */
    double epsilon, smallest, largest; /* smallest is the least normal number */
} Precision;

extern const Precision precisions[]; /* ends at a NULL name */

const Precision *precision_find(const char *name, GError **error);

/* These three take the parts of complex elements one by one. */
static inline double precision_round(const Precision *precision, double value) {
    return precision->bytes == precision->parts * sizeof(float) ? (float)value : value;
}

static inline double precision_get(const Precision *precision, const void *array, size_t index) {
    return precision->bytes == precision->parts * sizeof(float) ? ((const float *)array)[index]
                                                                : ((const double *)array)[index];
}

static inline void precision_set(const Precision *precision, void *array, size_t index,
                                 double value) {
    if (precision->bytes == precision->parts * sizeof(float))
        ((float *)array)[index] = (float)value;
    else
        ((double *)array)[index] = value;
}
