/* Renumbers a matrix's rows and columns. docs/matrices.md describes each ordering. */
#pragma once

#include "matrix/matrix.h"

#define NO_ORDERING "none"
#define ORDERINGS NO_ORDERING " rcm metis degree random"

/* `ordering` is any of those but the first, and `seed` is for "random". An order is kept in the
 * cache folder with the `seconds` that finding and applying it took, and comes from there again. */
Matrix *matrix_reordered(const Matrix *matrix, const char *ordering, uint64_t seed, double *seconds,
                         GError **error);

/* Each order lists the old indexes by their new ones. */
Matrix *matrix_permuted(const Matrix *matrix, const int32_t *row_order, const int32_t *column_order,
                        GError **error);

void order_at_random(int32_t *order, int32_t count, uint64_t seed);
