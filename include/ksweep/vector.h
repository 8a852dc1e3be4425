/* An element-wise expression, perhaps inside a reduction. See kernel.h for the rules that all
 * kernels follow. A kernel for one expression compares `text`, and skips the others. */
#ifndef KSWEEP_VECTOR_H
#define KSWEEP_VECTOR_H

#include <ksweep/kernel.h>

enum { KSWEEP_MOST_VECTORS = 16, KSWEEP_MOST_SCALARS = 16 };

/* Element i is data[i * stride], on the kernel's device. What lies between and around the elements
 * is NaN, and must stay as it is. */
typedef struct ksweep_slice {
    const char *name;
    ksweep_value *data;
    int64_t stride;
} ksweep_slice;

typedef struct ksweep_scalar {
    const char *name;
    double value;                  /* NaN for one in device memory */
    const ksweep_value *on_device; /* NULL for one on the host */
} ksweep_scalar;

typedef struct ksweep_vector {
    const char *text; /* such as "y = a*x + y", also where the config has a shorthand */
    int64_t n;

    /* What the expression reads, each in the order in which it first names them. */
    int vector_count, scalar_count;
    ksweep_slice vectors[KSWEEP_MOST_VECTORS];
    ksweep_scalar scalars[KSWEEP_MOST_SCALARS];

    /* It may be one of `vectors` too. For a reduction it has one element, except that argmin and
     * argmax write the index of any element with the extreme value instead: to index[0], or if it
     * is counted from 1, to index[1]. */
    ksweep_slice out;
    int64_t *index;

    const struct ksweep_expression *parsed; /* for the built-in kernels */
} ksweep_vector;

KSWEEP_KERNEL_FUNCTIONS(ksweep_vector);

#endif
