/* What SpMV and SpMM share: the product of a sparse matrix, or its transpose, with `width` vectors.
 * These files are linked into both plug-ins. */
#pragma once

#include "workloads/built_in.h"

#include <ksweep/spmv.h>

struct ksweep_problem {
    ksweep_spmv product;
};

enum { PARALLEL_FROM = 1 << 15 };

typedef struct {
    double value, bound;
} Expected;

/* A case's state. Its arrays hold each element's parts in turn. */
typedef struct {
    ksweep_matrix matrix;        /* that is multiplied */
    const ksweep_matrix *stored; /* the input */
    Matrix *transposed;          /* what `matrix` shows, or NULL */
    const Precision *precision;
    const Precision *sums;     /* that products are summed in */
    double exact_limit;        /* of the matrix's values in exact data */
    double *given_x;           /* from the user's file, or NULL */
    bool ones, x_has_infinity; /* or NaN */
    float *halves;             /* in a 16-bit precision: the value of each pattern of bits */

    /* For a width of 1: what y must be, for the data that was checked last. */
    bool known;
    uint64_t seed;
    Expected *y;
    double largest_magnitude; /* of an element: the sum of its terms' */
} Product;

#define TRANSPOSE_PARAMETER                                                \
    {                                                                      \
        "transpose", "false", "true multiplies by the matrix's transpose", \
            .choices = "false true", .key = "transposes"                   \
    }

extern const Option product_options[];
extern const ksweep_metric_kind product_metrics[];

/* Whether a built-in kernel multiplies by `stored`, which only a transposed case has. */
static inline bool needs_transpose(const BuiltIn *kernel) {
    return kernel && strstr(kernel->name, "-stored");
}

/* product.c */
double product_bytes(MatrixShape shape, double width, const Precision *precision);
/* SpMV gives a `width` of 0, for an x and a y of one dimension. */
void product_describe(ksweep_case *c, ksweep_problem *problem, int32_t width);
void product_release(ksweep_case *c);
void product_fill(ksweep_case *c, const ksweep_problem *problem, const char *operand, void *values);
void product_save(ksweep_case *c, const ksweep_problem *problem);

/* check.c */
void product_check(ksweep_case *c, const ksweep_problem *problem);

/* x_file.c: `length` rows of `width` values, each of `parts` numbers, from a MatrixMarket file or a
 * plain list of numbers. From pages_allocate. */
double *product_read_x(const char *path, int32_t length, int32_t width, size_t parts,
                       GError **error);
