/* The inside of libksweep, for C and CUDA.
 *
 * The files of this folder check the caller's arguments and apply alpha and beta, for any device.
 * Below it, a Method computes one plain operation in one type on one device. A method's file is
 * compiled once for each of its types. */
#pragma once

#include <inttypes.h>
#include <ksweep/ops.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

typedef enum { OP_SPMV, OP_SPMM, OP_SPTRSV, OP_GEMM, OP_SORT, OPERATIONS } Operation;

enum { DATATYPES = KSWEEP_TYPE_I64 + 1 };

/* Of one run. The second input is B, and in a sort the second of each is the payloads. */
typedef struct {
    const void *in[2];
    void *out[2];
} Operands;

/* The shape of an operand. */
typedef struct {
    const char *name; /* NULL where the operation has no such operand */
    int64_t rows, cols, ld;
    size_t element_bytes;
    size_t bytes;     /* from its first element to the end of its last */
    size_t alignment; /* that the caller must give it */
    bool in_packs;    /* a method sets this where it needs PACK_BYTES of alignment */
    void *stand_in;   /* a device array of the same shape, from the first run that needs one */
} Array;

enum { PACK_BYTES = 16 };

typedef struct {
    double real, imaginary;
} Scalar;

/* out = alpha in + beta out. Neither is read where its factor is 0. They may be the same. */
typedef struct {
    int64_t rows, cols, ld;
    Scalar alpha, beta;
    const void *in;
    void *out;
} Combination;

/* What is to be planned. A method sees it only once it has been checked, and is not empty. */
typedef struct {
    Operation operation;
    ksweep_datatype type;
    Array in[2], out[2];
    ksweep_sparse sparse;
    bool descending;
    const char *kernel;
    const ksweep_setting *tuning;
} Request;

typedef struct {
    const char *name;
    int64_t least, most;
} Tunable;

typedef struct {
    /* Sets the plan's `run` and `state`. It ends by plan_give_up where it fails. */
    void (*prepare)(ksweep_plan *plan, const Request *request);
    /* For what did not come from plan_keep. It is called once there is a state. May be NULL. */
    void (*release)(ksweep_plan *plan);
    void (*combine)(const ksweep_plan *plan, const Combination *combination);
    const Tunable *tunables; /* they end at a NULL name */
} Method;

/* Any but the first four may be NULL where the caller's arrays are in host memory. */
struct ksweep_device {
    const char *name;
    const Method *(*find_method)(Operation operation, ksweep_datatype type); /* NULL for none */
    void *(*allocate)(size_t bytes); /* NULL where there is too little */
    void (*free)(void *memory);

    /* Each call of the library that works on the device lies between these. */
    ksweep_status (*enter)(ksweep_plan *plan, ksweep_error *error);
    ksweep_status (*leave)(ksweep_error *error);

    /* Calls the method's `prepare`, and catches what that throws. */
    ksweep_status (*prepare)(ksweep_plan *plan, const Request *request);
    bool (*can_reach)(const void *array);
    /* False where check_csr would find no fault. */
    bool (*suspects)(const ksweep_plan *plan, const ksweep_sparse *a, bool is_triangle);
    /* In the stream's order. It waits where `to` is host memory. */
    void (*copy)(const ksweep_plan *plan, void *to, const void *from, size_t bytes);
};

typedef struct Allocation Allocation;

/* All of a small GEMM. Its operands stay in registers, and it returns KSWEEP_SUCCESS, so that
 * ksweep_gemm_run can end in a jump to it. */
typedef ksweep_status SmallProduct(const void *state, const void *a, const void *b, void *c);

struct ksweep_plan {
    /* The operation, where a run with sound arguments needs only `run`; or else OPERATIONS. */
    Operation direct;
    void (*run)(const ksweep_plan *plan, const Operands *operands); /* NULL if it gives all zeros */
    SmallProduct *small_product; /* does what `run` does; NULL for most plans */
    void *state;
    int threads;
    struct CUstream_st *stream;
    Array in[2], out[2];

    Operation operation;
    ksweep_datatype type;
    const ksweep_device *device;
    int gpu; /* its number, or -1 */
    const Method *method;
    size_t bytes;
    char summary[160];
    Allocation *kept;

    /* While it is being made. */
    Allocation *scratch;
    ksweep_error *error;
    jmp_buf *way_out;
};

/* A name that several files share. A static library cannot hide it. */
#define INNER(name) ksweep_inner_##name

#ifdef __MINGW32__
#define PRINTS(text, first) __attribute__((format(gnu_printf, text, first)))
#else
#define PRINTS(text, first) __attribute__((format(printf, text, first)))
#endif

static inline PRINTS(3, 0) void fill_error(ksweep_error *error, ksweep_status status,
                                           const char *format, va_list arguments) {
    if (!error)
        return;
    error->status = status;
    error->wanted_bytes = 0;
    vsnprintf(error->message, sizeof error->message, format, arguments);
}

/* Returns `status`. */
static inline PRINTS(3, 4) ksweep_status
    refuse(ksweep_error *error, ksweep_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fill_error(error, status, format, arguments);
    va_end(arguments);
    return status;
}

/* Leaves a method's `prepare`, once the plan's error is filled in. Not from a parallel region. */
static inline __attribute__((noreturn)) void plan_abandon(ksweep_plan *plan) {
#ifdef __cplusplus
    throw plan->error->status;
#else
    longjmp(*plan->way_out, 1);
#endif
}

static inline PRINTS(3, 4)
    __attribute__((noreturn)) void plan_give_up(ksweep_plan *plan, ksweep_status status,
                                                const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fill_error(plan->error, status, format, arguments);
    va_end(arguments);
    plan_abandon(plan);
}

static inline ksweep_status lack_memory(ksweep_error *error, size_t wanted_bytes) {
    refuse(error, KSWEEP_OUT_OF_MEMORY, "memory does not suffice: the plan needs %.3g MB or more",
           (double)wanted_bytes / 1e6);
    if (error)
        error->wanted_bytes = wanted_bytes;
    return KSWEEP_OUT_OF_MEMORY;
}

static inline PRINTS(2, 3) void plan_describe(ksweep_plan *plan, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(plan->summary, sizeof plan->summary, format, arguments);
    va_end(arguments);
}

/* It is within the range of the method's Tunable. */
static inline int64_t tuning_of(const Request *request, const char *name, int64_t otherwise) {
    for (const ksweep_setting *setting = request->tuning; setting && setting->name; setting++)
        if (strcmp(setting->name, name) == 0)
            return setting->value;
    return otherwise;
}

/* For a device's table: each of its methods, as DO(device, operation, name, datatype, file's type).
 * A sort's file serves all keys of one width. */
#define REAL_METHODS(DO, device, operation, name) \
    DO(device, operation, name, F32, F32) DO(device, operation, name, F64, F64)
#define COMPLEX_METHODS(DO, device, operation, name) \
    DO(device, operation, name, C32, C32) DO(device, operation, name, C64, C64)
#define SORT_METHODS(DO, device, bits)          \
    DO(device, OP_SORT, sort, F##bits, U##bits) \
    DO(device, OP_SORT, sort, U##bits, U##bits) \
    DO(device, OP_SORT, sort, I##bits, U##bits)
#define EACH_METHOD(DO, device)                    \
    REAL_METHODS(DO, device, OP_SPMV, spmv)        \
    COMPLEX_METHODS(DO, device, OP_SPMV, spmv)     \
    REAL_METHODS(DO, device, OP_SPMM, spmm)        \
    DO(device, OP_SPMM, spmm, F16, F16)            \
    DO(device, OP_SPMM, spmm, BF16, BF16)          \
    REAL_METHODS(DO, device, OP_SPTRSV, sptrsv)    \
    COMPLEX_METHODS(DO, device, OP_SPTRSV, sptrsv) \
    REAL_METHODS(DO, device, OP_GEMM, gemm)        \
    SORT_METHODS(DO, device, 32)                   \
    SORT_METHODS(DO, device, 64)

#define METHOD_NAME(device, name, type) METHOD_NAME_OF(device, name, type)
#define METHOD_NAME_OF(device, name, type) ksweep_inner_##name##_##device##_##type

/* The body of a device's find_method, as EACH_METHOD(RETURN_METHOD, device). */
#define RETURN_METHOD(device, wanted, name, datatype, file)        \
    if (operation == (wanted) && type == KSWEEP_TYPE_##datatype) { \
        extern const Method METHOD_NAME(device, name, file);       \
        return &METHOD_NAME(device, name, file);                   \
    }

/* Starts the definition of a file's method. The Makefile defines TYPE_NAME. */
#define DEFINE_METHOD(device, name)                           \
    extern const Method METHOD_NAME(device, name, TYPE_NAME); \
    const Method METHOD_NAME(device, name, TYPE_NAME)
