/* Values as C can handle them. Not every compiler has the 16-bit types, so those are bits here. */
#pragma once

#include <ksweep/value.h>
#include <math.h>
#include <string.h>

#ifdef KSWEEP_F64
#define SUM_BYTES 8
#else
#define SUM_BYTES 4
#endif

#if defined(KSWEEP_F16) || defined(KSWEEP_BF16)
#define HALVES
typedef uint16_t Stored;
#else
typedef ksweep_value Stored;
#endif

#ifdef HALVES
/* load_one and store_one, for a vector of a single element. */
#define VECTOR_NAME(name) name##_one
#define VECTOR_FUNCTION static
#define VECTOR_BYTES SUM_BYTES
#include "ops/cpu/vector.h"
#undef VECTOR_NAME
#undef VECTOR_FUNCTION
#undef VECTOR_BYTES

static inline ksweep_sum value_at(const void *array, size_t index) {
    return load_one((const Stored *)array + index)[0];
}

static inline void set_value(void *array, size_t index, ksweep_sum sum) {
    store_one((Stored *)array + index, (Vector_one){sum});
}
#else
static inline ksweep_sum value_at(const void *array, size_t index) {
    return ((const Stored *)array)[index];
}

static inline void set_value(void *array, size_t index, ksweep_sum sum) {
    ((Stored *)array)[index] = sum;
}
#endif
