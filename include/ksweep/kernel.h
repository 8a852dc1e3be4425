/* What every kernel is written against, whether it is yours, built in, or a vendor's.
 *
 * Include the header of your workload, such as <ksweep/spmv.h>, and define up to four functions:
 *
 *   ksweep_prepare   optional  converts the input to your format; timed apart, as prepare_s
 *   ksweep_run                 the call that is checked and timed
 *   ksweep_finish    optional  puts the output in its right form before it is checked; not timed,
 *                              so its rows get the flag `untimed-finish`
 *   ksweep_release   optional  frees what ksweep_prepare got from malloc, cudaMalloc or a library
 *
 * They are called as prepare, run many times, release; and then again from the start. The file is
 * compiled once for each precision and each choice of its `tune` values, which become macros. */
#ifndef KSWEEP_KERNEL_H
#define KSWEEP_KERNEL_H

#include <ksweep/value.h>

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

    /* "f32", for a file that is built once for all precisions. */
    const char *precision;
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

/* Adds a word to the run's `flags` column, where a reader should know of a doubt. */
void ksweep_flag(ksweep_context *context, const char *word);

/* A number for a column of your own, such as ksweep_metric(context, "padding", "%", 12.5). The
 * unit may be "". */
void ksweep_metric(ksweep_context *context, const char *name, const char *unit, double value);

/* The bytes of one data cache of the processor's, at level 1, 2 or 3. */
int64_t ksweep_cache_bytes(int level);

/* The problem again, as named arguments, for a kernel that serves any workload. */
enum { KSWEEP_MOST_DIMENSIONS = 6 };

typedef enum ksweep_role {
    KSWEEP_INPUT,
    KSWEEP_FIXED,
    KSWEEP_OUTPUT,
    KSWEEP_UPDATED,
    KSWEEP_SCALAR /* no array: a KSWEEP_INT64 in `integer`, or a KSWEEP_DOUBLE in `number` */
} ksweep_role;

typedef enum ksweep_type {
    KSWEEP_VALUE, /* the case's precision */
    KSWEEP_FLOAT,
    KSWEEP_DOUBLE,
    KSWEEP_INT8,
    KSWEEP_UINT8,
    KSWEEP_INT16,
    KSWEEP_UINT16,
    KSWEEP_INT32,
    KSWEEP_UINT32,
    KSWEEP_INT64,
    KSWEEP_UINT64
} ksweep_type;

typedef struct ksweep_argument {
    const char *name;
    ksweep_role role;
    ksweep_type type;
    void *data; /* on the kernel's device */
    int dimensions;
    int64_t shape[KSWEEP_MOST_DIMENSIONS], strides[KSWEEP_MOST_DIMENSIONS]; /* in elements */
    int64_t integer;
    double number;
} ksweep_argument;

/* Those of the problem that was just handed to the kernel. They end at a NULL name. */
const ksweep_argument *ksweep_arguments(ksweep_context *context, const void *problem);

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

/* Declares a kernel's four functions, for a workload whose problem has this type. */
#define KSWEEP_KERNEL_FUNCTIONS(Problem)                                               \
    KSWEEP_ENTRY void ksweep_prepare(ksweep_context *context, const Problem *problem); \
    KSWEEP_ENTRY void ksweep_run(ksweep_context *context, const Problem *problem);     \
    KSWEEP_ENTRY void ksweep_finish(ksweep_context *context, const Problem *problem);  \
    KSWEEP_ENTRY void ksweep_release(ksweep_context *context)

/* For the header that a workload of your own shares with its kernels:
 *
 *   KSWEEP_PROBLEM({ int64_t n; const ksweep_value *x; ksweep_value *y; });
 *
 * defines that struct as ksweep_problem, and declares the four functions for it. */
typedef struct ksweep_problem ksweep_problem;

#ifndef KSWEEP_BUILDING_WORKLOAD
#define KSWEEP_PROBLEM(...)            \
    struct ksweep_problem __VA_ARGS__; \
    KSWEEP_KERNEL_FUNCTIONS(ksweep_problem)
#else
/* The workload fills in one struct for all precisions, so its layout must not depend on them. */
#define KSWEEP_PROBLEM(...)                                                                  \
    struct ksweep_problem __VA_ARGS__;                                                       \
    static inline void ksweep_check_layout(void) {                                           \
        _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wshadow\"");       \
        typedef long double ksweep_value __attribute__((unused));                            \
        _Pragma("GCC diagnostic pop");                                                       \
        struct wider __VA_ARGS__;                                                            \
        _Static_assert(sizeof(struct wider) == sizeof(ksweep_problem),                       \
                       "a problem can only point to ksweep_value; make its scalars double"); \
    }                                                                                        \
    KSWEEP_KERNEL_FUNCTIONS(ksweep_problem)
#endif

#endif
