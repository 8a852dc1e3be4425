/* The GEMM workload, C = A B. */
#pragma once

#include "workloads/workload.h"

extern const Workload gemm_workload;

typedef struct {
    int64_t m, n, k;
} Shape;

/* problem.c. The input that they take is a Shape. */
bool gemm_pose(void *input, const Request *request, Problem *problem, GError **error);
void gemm_discard(Problem *problem);
void gemm_fill(Problem *problem, Dataset dataset, int operand);
void gemm_arguments(const Problem *problem, void *arguments);
bool gemm_check(Problem *problem, Dataset dataset, double *fraction, GError **error);
void gemm_save(const Problem *problem, GString *text);

static inline Cost gemm_cost(Shape shape, const Precision *precision) {
    double m = (double)shape.m, n = (double)shape.n, k = (double)shape.k;
    double bytes = (m * k + k * n + m * n) * (double)precision->bytes;
    return (Cost){.bytes = bytes,
                  .flops = 2 * m * n * k,
                  .device_memory = bytes,
                  .load_seconds = 2e-9 * bytes};
}
