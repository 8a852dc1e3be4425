/* What every kernel is written against, whether it is yours, built in, or a vendor's.
 *
 * Include the header of your workload, such as <ksweep/spmv.h>, and define up to three functions:
 *
 *   ksweep_prepare   optional  converts the input to your format; timed apart, as prepare_s
 *   ksweep_run                 the call that is checked and timed
 *   ksweep_release   optional  frees what ksweep_prepare got from malloc, cudaMalloc or a library
 *
 * They are called as prepare, run many times, release; and then again from the start. The file is
 * compiled once for each precision and each choice of its `tune` values, which become macros. */
#ifndef KSWEEP_KERNEL_H
#define KSWEEP_KERNEL_H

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
#elif defined(__cplusplus)
#include <cuda/std/complex>
typedef cuda::std::complex<ksweep_real> ksweep_value;
#elif defined(KSWEEP_C32)
typedef float _Complex ksweep_value;
#else
typedef double _Complex ksweep_value;
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ksweep_context {
    /* Yours: set it in ksweep_prepare, and find it in the other two. */
    void *state;

    /* Set this in ksweep_prepare to the bytes that your format occupies. */
    size_t memory_bytes;

    /* GPU: a cudaStream_t. Put all of ksweep_run's work on it, or on streams that fork from it and
     * join it again with events, and do not wait for it. */
    struct CUstream_st *stream;

    /* CPU: how many threads to use. OpenMP's default team has this size, and is pinned. */
    int threads;

    /* For a file that holds several built-in kernels: which one is meant. */
    const char *kernel;

    /* For dlopen: the case's value of the `libraries` axis, or "". */
    const char *library;
} ksweep_context;

#define KSWEEP_PRINTF __attribute__((format(printf, 2, 3)))

/* The functions below may end the kernel's turn instead of returning, as longjmp does. Call them
 * from the thread that ksweep called you on, outside parallel regions. */

/* Zeroed host memory for your own struct. It becomes context->state, and lasts until after
 * ksweep_release. */
void *ksweep_state(ksweep_context *context, size_t bytes);

/* Zeroed memory on the kernel's device, aligned to 256 bytes, with guards around it. It lasts until
 * after ksweep_release. If there is not enough, the run is `skipped`. For ksweep_prepare. */
void *ksweep_alloc(ksweep_context *context, size_t bytes);

/* The same, holding a copy of host memory. */
void *ksweep_upload(ksweep_context *context, const void *host, size_t bytes);

/* Zeroed host memory that lasts until ksweep_prepare returns. */
void *ksweep_scratch(ksweep_context *context, size_t bytes);

/* The whole number that `tune` gives to `name`, or `otherwise`. */
long ksweep_tuning(ksweep_context *context, const char *name, long otherwise);

/* Text for the run's `note` column, such as the layout that was picked. */
void ksweep_note(ksweep_context *context, const char *format, ...) KSWEEP_PRINTF;

/* Puts one word in the run's `flags` column, where a reader should know of a doubt. */
void ksweep_flag(ksweep_context *context, const char *word);

/* Ends the run as `skipped`, where the input does not suit the kernel, or as `failed`.
 * ksweep_release is called only if ksweep_prepare had returned. */
void ksweep_skip(ksweep_context *context, const char *format, ...) KSWEEP_PRINTF
    __attribute__((noreturn));
void ksweep_fail(ksweep_context *context, const char *format, ...) KSWEEP_PRINTF
    __attribute__((noreturn));

#ifdef __cplusplus
}
#define KSWEEP_ENTRY extern "C" __attribute__((visibility("default")))
#else
#define KSWEEP_ENTRY __attribute__((visibility("default")))
#endif

#endif
