/* Shows a sparse matrix as the input, and a check with a bound of its own. */
#include "sddmm.h"

#include <float.h>
#include <ksweep/workload.h>
#include <math.h>
#include <string.h>

static const ksweep_parameter parameters[] = {
    {"rank", "16", "columns of the two dense matrices", .least = 1, .most = 4096},
    {0},
};

static void describe(ksweep_case *c, ksweep_problem *p) {
    p->rows = c->matrix->rows;
    p->rank = (int32_t)ksweep_integer(c, "rank");
    ksweep_declare_matrix(c, &p->a, NULL);
    ksweep_input(c, p->left, c->matrix->rows, p->rank);
    ksweep_input(c, p->right, c->matrix->cols, p->rank);
    ksweep_output(c, p->out, c->matrix->nnz);
    c->flops = 2.0 * p->rank * c->matrix->nnz;
}

/* Any order of summing is within a rounding for each term of the sum of their magnitudes. */
static void check(ksweep_case *c, const ksweep_problem *p) {
    const double epsilon = strcmp(c->precision, "f32") == 0 ? FLT_EPSILON : DBL_EPSILON;
    for (int64_t row = 0; row < p->rows; row++)
        for (int32_t entry = p->a.row_start[row]; entry < p->a.row_start[row + 1]; entry++) {
            const double *left = p->left + row * p->rank;
            const double *right = p->right + (int64_t)p->a.columns[entry] * p->rank;
            double sum = 0, magnitude = 0;
            for (int32_t k = 0; k < p->rank; k++) {
                sum += left[k] * right[k];
                magnitude += fabs(left[k] * right[k]);
            }
            double value = p->a.values[entry];
            double bound = (p->rank + 2) * epsilon * magnitude * fabs(value);
            ksweep_expect(c, "out", entry, p->out[entry], value * sum, bound);
        }
}

KSWEEP_WORKLOAD(.name = "sddmm", .takes_matrices = true, .parameters = parameters,
                .throughput = "gflops", .describe = describe, .check = check);
