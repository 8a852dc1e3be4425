/* The types of a file that is compiled once for each precision. */
#ifndef KSWEEP_VALUE_H
#define KSWEEP_VALUE_H

#include <stddef.h>
#include <stdint.h>

/* The element type, and the type of its parts. The macro that names the precision is yours to test
 * as well, and so are KSWEEP_COMPLEX and KSWEEP_INTEGER. */
#if defined(KSWEEP_F32) || defined(KSWEEP_C32) || defined(KSWEEP_TF32)
typedef float ksweep_real;
#elif defined(KSWEEP_F16) && defined(__CUDACC__)
#include <cuda_fp16.h>
typedef __half ksweep_real;
#elif defined(KSWEEP_BF16) && defined(__CUDACC__)
#include <cuda_bf16.h>
typedef __nv_bfloat16 ksweep_real;
#elif defined(KSWEEP_F16) && defined(__FLT16_MAX__)
__extension__ typedef _Float16 ksweep_real;
#elif defined(KSWEEP_BF16) && defined(__BFLT16_MAX__)
typedef __bf16 ksweep_real;
#elif defined(KSWEEP_F16) || defined(KSWEEP_BF16)
typedef struct {
    uint16_t bits; /* this compiler has no such type */
} ksweep_real;
#elif defined(KSWEEP_F64) || defined(KSWEEP_C64)
typedef double ksweep_real;
#elif defined(KSWEEP_U32)
typedef uint32_t ksweep_real;
#elif defined(KSWEEP_U64)
typedef uint64_t ksweep_real;
#elif defined(KSWEEP_I32)
typedef int32_t ksweep_real;
#elif defined(KSWEEP_I64)
typedef int64_t ksweep_real;
#else
typedef void ksweep_real;
#endif

#if defined(KSWEEP_C32) || defined(KSWEEP_C64)
#define KSWEEP_COMPLEX
#endif

#if defined(KSWEEP_U32) || defined(KSWEEP_U64) || defined(KSWEEP_I32) || defined(KSWEEP_I64)
#define KSWEEP_INTEGER
#endif

#ifndef KSWEEP_COMPLEX
typedef ksweep_real ksweep_value;
#elif defined(__CUDACC__)
#include <cuda/std/complex>
typedef cuda::std::complex<ksweep_real> ksweep_value;
#elif defined(__cplusplus)
#include <complex>
typedef std::complex<ksweep_real> ksweep_value;
#elif defined(KSWEEP_C32)
__extension__ typedef float _Complex ksweep_value;
#else
__extension__ typedef double _Complex ksweep_value;
#endif

/* What products are summed in. In f16 and bf16, only the finished sum is rounded to 16 bits. */
#if defined(KSWEEP_F16) || defined(KSWEEP_BF16)
typedef float ksweep_sum;
#else
typedef ksweep_value ksweep_sum;
#endif

/* For a sort that serves all keys of one width. */
enum { KSWEEP_KEYS_FLOATING, KSWEEP_KEYS_UNSIGNED, KSWEEP_KEYS_SIGNED };

#endif
