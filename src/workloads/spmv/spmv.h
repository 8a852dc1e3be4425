/* The SpMV workload, y = A x. */
#pragma once

#include "matrix/matrix.h"
#include "workloads/workload.h"

extern const Workload spmv_workload;

/* inputs.c */
bool spmv_find_inputs(const json_t *value, const InputPlace *place, GPtrArray *inputs,
                      GError **error);
void spmv_list_inputs(GString *text);
Cost spmv_estimate(Input *input, const char *const *values, const Precision *precision);
Matrix *spmv_load_matrix(const Request *request, GError **error);

/* A vector of `length` values, each of `parts` numbers, from a MatrixMarket file or a plain list of
 * numbers. From pages_allocate. */
double *spmv_read_vector(const char *path, int32_t length, size_t parts, GError **error);

/* The bytes that one call must move, in CSR form. */
static inline double spmv_bytes(double rows, double cols, double nnz, const Precision *precision) {
    double value = (double)precision->bytes;
    return nnz * (value + 4) + (rows + 1) * 4 + (rows + MIN(cols, nnz)) * value;
}

/* problem.c */
void *spmv_load(const Request *request, json_t *facts, GError **error);
void spmv_unload(void *input);
bool spmv_pose(void *input, const Request *request, Problem *problem, GError **error);
void spmv_discard(Problem *problem);
void spmv_fill(Problem *problem, Dataset dataset, int operand);
void spmv_arguments(const Problem *problem, void *arguments);
bool spmv_check(Problem *problem, Dataset dataset, double *fraction, GError **error);
void spmv_save(const Problem *problem, GString *text);
