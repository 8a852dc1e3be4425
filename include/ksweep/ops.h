/* libksweep: the kernels that ksweep benchmarks as `auto`, for your own programs.
 *
 * Make a plan once for a matrix or a shape, run it any number of times, and destroy it:
 *
 *   ksweep_plan *plan;
 *   ksweep_error error;
 *   if (ksweep_spmv_plan(&plan, &a, NULL, &error) != KSWEEP_SUCCESS)
 *       return report(error.message);
 *   ksweep_spmv_run(plan, NULL, x, NULL, y, &error);
 *   ksweep_plan_destroy(plan);
 *
 * Separate plans may be used from separate threads. The calls of one plan must not overlap. */
#ifndef KSWEEP_OPS_H
#define KSWEEP_OPS_H

#include <stddef.h>
#include <stdint.h>

#if defined(__GNUC__) && !defined(_WIN32)
#define KSWEEP_API __attribute__((visibility("default")))
#else
#define KSWEEP_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef enum ksweep_status {
    KSWEEP_SUCCESS,
    KSWEEP_BAD_ARGUMENT,
    KSWEEP_UNSUPPORTED, /* it makes sense, but not for this type, size or device */
    KSWEEP_OUT_OF_MEMORY,
    KSWEEP_CUDA_ERROR
} ksweep_status;

/* A call that fails fills this in, unless it is given NULL. */
typedef struct ksweep_error {
    ksweep_status status;
    size_t wanted_bytes; /* with KSWEEP_OUT_OF_MEMORY: the plan needs at least so many */
    char message[240];
} ksweep_error;

/* A complex number is its real part and then its imaginary part. */
typedef enum ksweep_datatype {
    KSWEEP_TYPE_F32,
    KSWEEP_TYPE_F64,
    KSWEEP_TYPE_C32, /* two floats */
    KSWEEP_TYPE_C64,
    KSWEEP_TYPE_F16,
    KSWEEP_TYPE_BF16,
    KSWEEP_TYPE_U32,
    KSWEEP_TYPE_U64,
    KSWEEP_TYPE_I32,
    KSWEEP_TYPE_I64
} ksweep_datatype;

typedef struct ksweep_plan ksweep_plan;
typedef struct ksweep_device ksweep_device;

/* The calling thread's current GPU. This one function is in libksweep-cuda. */
KSWEEP_API const ksweep_device *ksweep_cuda(void);

typedef struct ksweep_setting {
    const char *name;
    int64_t value;
} ksweep_setting;

/* All zeros, or NULL for the whole, mean the fastest kernel on the CPU's default threads. */
typedef struct ksweep_options {
    /* NULL for the CPU, or ksweep_cuda(). All of the plan's arrays are in that device's memory. */
    const ksweep_device *device;

    /* CPU: how many threads to use at most, or 0 for omp_get_max_threads(). */
    int threads;

    /* GPU: a cudaStream_t. Making a plan waits for it. A run only puts work on it, and so can be
     * captured in a graph. It must outlive the plan. */
    struct CUstream_st *stream;

    /* NULL for "auto", or for GEMM on the CPU a name from ksweep_gemm_ladder. */
    const char *kernel;

    /* What `tune` would set in a sweep. The list ends at a NULL name. */
    const ksweep_setting *tuning;
} ksweep_options;

/* CSR. Row i has the entries row_start[i] to row_start[i + 1] - 1, in ascending order of column,
 * with no column twice. Indexes start at 0. A plan checks all that, and keeps a copy: the arrays
 * are yours again once it is made, and new values need a new plan. */
typedef struct ksweep_sparse {
    ksweep_datatype type;
    int32_t rows, cols, nnz;
    const int32_t *row_start, *columns;
    const void *values;
} ksweep_sparse;

/* In the calls below, dense matrices are stored by rows. A leading dimension is the number of
 * elements from the start of one row to the start of the next. An output must not overlap an input.
 *
 * `alpha` and `beta` point to values of the plan's type in host memory, or to floats for f16 and
 * bf16. NULL means an alpha of 1, and a beta of 0. Where beta is 0, the output is not read.
 *
 * A call that fails to make a plan sets it to NULL. */

/* y = alpha A x + beta y, in f32, f64, c32 or c64. */
KSWEEP_API ksweep_status ksweep_spmv_plan(ksweep_plan **plan, const ksweep_sparse *a,
                                          const ksweep_options *options, ksweep_error *error);
KSWEEP_API ksweep_status ksweep_spmv_run(ksweep_plan *plan, const void *alpha, const void *x,
                                         const void *beta, void *y, ksweep_error *error);

/* Y = alpha A X + beta Y, where X and Y have `width` columns. In f32 or f64; or in f16 or bf16,
 * with sums in f32. */
KSWEEP_API ksweep_status ksweep_spmm_plan(ksweep_plan **plan, const ksweep_sparse *a, int64_t width,
                                          int64_t ldx, int64_t ldy, const ksweep_options *options,
                                          ksweep_error *error);
KSWEEP_API ksweep_status ksweep_spmm_run(ksweep_plan *plan, const void *alpha, const void *x,
                                         const void *beta, void *y, ksweep_error *error);

/* Solves L x = alpha b, in f32, f64, c32 or c64. L is lower triangular, with every entry of its
 * diagonal stored and not zero. `x` may be `b`. */
KSWEEP_API ksweep_status ksweep_sptrsv_plan(ksweep_plan **plan, const ksweep_sparse *l,
                                            const ksweep_options *options, ksweep_error *error);
KSWEEP_API ksweep_status ksweep_sptrsv_run(ksweep_plan *plan, const void *alpha, const void *b,
                                           void *x, ksweep_error *error);

/* C = alpha A B + beta C, in f32 or f64. C is m by n, A is m by k, and B is k by n. */
KSWEEP_API ksweep_status ksweep_gemm_plan(ksweep_plan **plan, ksweep_datatype type, int64_t m,
                                          int64_t n, int64_t k, int64_t lda, int64_t ldb,
                                          int64_t ldc, const ksweep_options *options,
                                          ksweep_error *error);
KSWEEP_API ksweep_status ksweep_gemm_run(ksweep_plan *plan, const void *alpha, const void *a,
                                         const void *b, const void *beta, void *c,
                                         ksweep_error *error);

typedef struct ksweep_rung {
    const char *name, *summary;
} ksweep_rung;

/* The GEMM kernels that this processor can run, from "naive" at index 0 to "auto"; then NULL. */
KSWEEP_API const ksweep_rung *ksweep_gemm_ladder(int index);

typedef enum ksweep_order { KSWEEP_ASCENDING, KSWEEP_DESCENDING } ksweep_order;

/* Sorts keys of f32, f64 or an integer type from one array into another. Each key may take a
 * payload of 4 or 8 bytes with it; otherwise `payload_bytes` is 0, and their arrays are NULL.
 *
 * Pairs with equal keys keep their order on the CPU, and come out in any order on a GPU. Keys must
 * not be NaN, and -0 and +0 come out in either order. */
KSWEEP_API ksweep_status ksweep_sort_plan(ksweep_plan **plan, ksweep_datatype key_type,
                                          int64_t count, int payload_bytes, ksweep_order order,
                                          const ksweep_options *options, ksweep_error *error);
KSWEEP_API ksweep_status ksweep_sort_run(ksweep_plan *plan, const void *keys_in, void *keys_out,
                                         const void *payloads_in, void *payloads_out,
                                         ksweep_error *error);

/* Moves a GPU's plan to another stream. See to it that its earlier runs end before the next. */
KSWEEP_API void ksweep_plan_set_stream(ksweep_plan *plan, struct CUstream_st *stream);

/* What the plan chose, such as a layout. The text lasts as long as the plan. */
KSWEEP_API const char *ksweep_plan_summary(const ksweep_plan *plan);

/* The memory that the plan holds on its device. */
KSWEEP_API size_t ksweep_plan_bytes(const ksweep_plan *plan);

/* Takes NULL too. On a GPU, runs that are still on the stream finish first. */
KSWEEP_API void ksweep_plan_destroy(ksweep_plan *plan);

#ifdef __cplusplus
}
#endif

#endif
