/* An expression as the shortest chain of a BLAS's calls. */
#pragma once

#include "workloads/vector/expression.h"

/* On the output z, or into it. */
typedef enum {
    CALL_COPY,    /* z = x */
    CALL_SCAL,    /* z = a z */
    CALL_AXPY,    /* z = a x + z */
    CALL_AXPBY,   /* z = a x + b z */
    CALL_GEAM,    /* z = a x + b y */
    CALL_PRODUCT, /* z = x y, element by element */
    CALL_DOT,
    CALL_NRM2,
    CALL_ASUM,
    CALL_SUM,
    CALL_IAMAX,
    CALL_IAMIN,
} CallKind;

/* What each library has, beyond the calls that all do. */
enum {
    HAS_DEVICE_SCALARS = 1 << 20,
    CUBLAS_HAS =
        1 << CALL_GEAM | 1 << CALL_PRODUCT | 1 << CALL_IAMAX | 1 << CALL_IAMIN | HAS_DEVICE_SCALARS,
    CLBLAST_HAS = 1 << CALL_SUM, /* up to 1.5, its iamax counts from the buffer's start */
    CBLAS_HAS = 1 << CALL_IAMAX | HAS_DEVICE_SCALARS,
};

/* A number, or where `scalar` is not -1, that scalar in device memory. */
typedef struct {
    double value;
    int scalar;
} Factor;

typedef struct {
    CallKind kind;
    Factor a, b;
    int x, y; /* vectors */
} ChainCall;

typedef struct {
    int count; /* 0 where the library cannot compute the expression */
    ChainCall calls[KSWEEP_MOST_VECTORS + 1];
} Chain;

Chain chain_for(const Expression *expression, unsigned has);

static inline bool chain_has(const Chain *chain, CallKind kind) {
    for (int i = 0; i < chain->count; i++)
        if (chain->calls[i].kind == kind)
            return true;
    return false;
}

/* Which of a library's ways is the fastest. `run` calls one some times, and waits. */
int chain_fastest(int ways,
                  void (*run)(ksweep_context *, const ksweep_vector *, int way, int times),
                  ksweep_context *context, const ksweep_vector *p);
