/* The undirected graph of a matrix's pattern, and orders of its vertices. */
#pragma once

#include "matrix/matrix.h"

/* A square matrix has a vertex for each index, and an edge wherever it or its transpose has an
 * entry off the diagonal. Any other has a vertex for each row, then one for each column, and an
 * edge for each entry. */
static inline int64_t graph_vertices(const Matrix *matrix) {
    return matrix->rows == matrix->cols ? matrix->rows : (int64_t)matrix->rows + matrix->cols;
}

/* As a symmetric pattern: row v lists the neighbours of vertex v. */
Matrix *graph_of(const Matrix *matrix, GError **error);

/* Each of these lists all vertices in `order`. */
bool graph_order_rcm(const Matrix *graph, int32_t *order, GError **error);
bool graph_order_metis(const Matrix *graph, int32_t *order, GError **error);
bool graph_order_degree(const Matrix *graph, int32_t *order, GError **error);
