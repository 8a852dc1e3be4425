/* Matrices as the inputs of any workload: files, the SuiteSparse collection, and generators. */
#pragma once

#include "base/metrics.h"
#include "workloads/planning.h"

#include <ksweep/workload.h>

/* What every workload that takes matrices has. */
extern const ksweep_parameter matrix_size_parameter, matrix_ordering_parameter;
extern const ksweep_metric_kind matrix_metrics[];

/* Adds the `matrices` key and, unless there is one, an estimate. */
void matrices_plan(Planning *planning);

/* What an input's shape will be, as far as is known without loading it. */
MatrixShape matrix_input_shape(Input *input, const char *const *values);

/* That estimate: of a product with one vector. All zero where the matrix is too large. */
Cost matrix_input_cost(Input *input, const char *const *values, const Precision *precision);

/* The bytes of a matrix in CSR form, with a vector along each side. */
double matrix_product_bytes(MatrixShape shape, const Precision *precision);

typedef struct {
    Matrix *matrix, *original; /* the same, unless the first is reordered */
    double reorder_seconds;    /* or NaN */
    MatrixSummary summary;
    MatrixPattern pattern, reordered_pattern;
    double *ones; /* a pattern's values, once a workload has needed them */
} LoadedMatrix;

/* `path` is "" for a generated one. */
LoadedMatrix *matrix_input_load(const char *id, const char *path, int64_t size, uint64_t seed,
                                GError **error);
void matrix_input_free(LoadedMatrix *loaded);

/* Ends any earlier view of it. */
bool matrix_input_reorder(LoadedMatrix *loaded, const char *ordering, uint64_t seed,
                          GError **error);

void matrix_input_report(const LoadedMatrix *loaded, Metrics *facts);
json_t *matrix_input_labels(const LoadedMatrix *loaded); /* its facts that are texts */

/* As a workload sees it. Fails with ERROR_SKIPPED where the precision cannot hold it. */
bool matrix_input_view(LoadedMatrix *loaded, const Precision *precision, bool raw,
                       ksweep_matrix *view, GError **error);
