/* The GEMM workload, C = A B. */
#pragma once

#include "workloads/built_in.h"

#include <ksweep/gemm.h>

struct ksweep_problem {
    ksweep_gemm gemm;
};

typedef struct {
    int64_t m, n, k;
} Shape;

/* Of a size in its one spelling. */
Shape gemm_shape(const char *size);

/* problem.c */
void gemm_describe(ksweep_case *c, ksweep_problem *p);
void gemm_release(ksweep_case *c);
void gemm_fill(ksweep_case *c, const ksweep_problem *p, const char *operand, void *values);
void gemm_check(ksweep_case *c, const ksweep_problem *p);
void gemm_save(ksweep_case *c, const ksweep_problem *p);

static inline Cost gemm_cost(Shape shape, const Precision *precision) {
    double m = (double)shape.m, n = (double)shape.n, k = (double)shape.k;
    double bytes = (m * k + k * n + m * n) * (double)precision->bytes;
    return (Cost){.bytes = bytes,
                  .flops = 2 * m * n * k,
                  .device_memory = bytes,
                  .load_seconds = 2e-9 * bytes};
}
