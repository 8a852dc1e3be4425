/* Matrices made from a seed, and the same on every machine. The size asked for is that of the
 * longer side. All but `cover` and `ratings` are square. */
#pragma once

#include "matrix/matrix.h"

typedef struct Recipe Recipe;

typedef struct {
    const char *name, *summary;
    int row_length; /* entries, over the size */

    /* Returns the number of entries in a row, and writes their columns unless `columns` is NULL.
     * They may be unordered, and repeats are merged. */
    int (*pattern)(const Recipe *recipe, int32_t row, int32_t *columns);
    int dimensions, unknowns; /* of a grid */
    bool corners;             /* whether a node's diagonal neighbours count */
    bool laplacian;           /* constant coefficients, not random ones */

    /* Instead of all that, for a model of an application: makes the whole matrix. */
    Matrix *(*model)(int32_t size, uint64_t seed, GError **error);
} Generator;

extern const Generator generators[]; /* ends at a NULL name */

Matrix *matrix_generate(const Generator *generator, int32_t rows, uint64_t seed, GError **error);
