/* rows.h for each size of vector that an instruction set has, down to one element. */
#define VECTOR_FUNCTION ISA_FUNCTION

#if SUM_BYTES == 4
#define VECTOR_BYTES 4
#define VECTOR_NAME(name) ISA_NAME(name##_4)
#include "ops/spmm/cpu/rows.h"
#endif

#define VECTOR_BYTES 8
#define VECTOR_NAME(name) ISA_NAME(name##_8)
#include "ops/spmm/cpu/rows.h"

#define VECTOR_BYTES 16
#define VECTOR_NAME(name) ISA_NAME(name##_16)
#include "ops/spmm/cpu/rows.h"

#if ISA_BYTES >= 32
#define VECTOR_BYTES 32
#define VECTOR_NAME(name) ISA_NAME(name##_32)
#include "ops/spmm/cpu/rows.h"
#endif

#if ISA_BYTES >= 64
#define VECTOR_BYTES 64
#define VECTOR_NAME(name) ISA_NAME(name##_64)
#include "ops/spmm/cpu/rows.h"
#endif

/* By the logarithm of their lanes, and then NULL. */
static Multiply *const ISA_NAME(multiplies)[] = {
#if SUM_BYTES == 4
    ISA_NAME(multiply_4),
#endif
    ISA_NAME(multiply_8),
    ISA_NAME(multiply_16),
#if ISA_BYTES >= 32
    ISA_NAME(multiply_32),
#endif
#if ISA_BYTES >= 64
    ISA_NAME(multiply_64),
#endif
    NULL};

#undef VECTOR_FUNCTION
