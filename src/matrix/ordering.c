/* An ordering lists the vertices of the matrix's graph. For a square matrix that is the order of
 * both rows and columns. For any other, rows and columns each keep the order that they have in it.
 *
 * The list is cached under the digest of all that it depends on. */
#include "matrix/ordering.h"

#include "base/digest.h"
#include "base/files.h"
#include "base/random.h"
#include "base/resources.h"
#include "base/text.h"
#include "matrix/graph.h"

#include <stdio.h>

enum { BATCH_ROWS = 2048 };

/* Raise it when an ordering changes, or the layout below. */
enum { CACHE_FORMAT = 1 };

/* Also the cache's file. */
typedef struct {
    Digest checksum; /* of all that follows it */
    Digest key;
    double seconds;
    int32_t vertices[];
} Order;

static const struct {
    const char *name;
    bool (*find)(const Matrix *graph, int32_t *order, GError **error);
} by_graph[] = {
    {"rcm", graph_order_rcm}, {"metis", graph_order_metis}, {"degree", graph_order_degree}};

void order_at_random(int32_t *order, int32_t count, uint64_t seed) {
    Random random = {seed, 0};
    for (int32_t index = 0; index < count; index++) {
        uint64_t place = random_below(&random, index + 1);
        order[index] = order[place];
        order[place] = index;
    }
}

static bool find_order(const Matrix *matrix, const char *ordering, uint64_t seed, int32_t *order,
                       GError **error) {
    for (size_t i = 0; i < G_N_ELEMENTS(by_graph); i++)
        if (same(by_graph[i].name, ordering)) {
            g_autoptr(Matrix) graph = graph_of(matrix, error);
            return graph && by_graph[i].find(graph, order, error);
        }
    /* Not the sequence that a generator has drawn from the same seed. */
    order_at_random(order, (int32_t)graph_vertices(matrix), random_at(seed, UINT32_MAX));
    return true;
}

static void copy_batch(Matrix *result, const Matrix *matrix, int32_t first, const int32_t *order,
                       const int32_t *new_columns) {
    const int32_t end = MIN(first + BATCH_ROWS, matrix->rows);
    const size_t parts = matrix->parts;
    for (int32_t row = first; row < end; row++) {
        size_t from = matrix->row_start[order[row]];
        for (int32_t to = result->row_start[row]; to < result->row_start[row + 1]; to++, from++) {
            result->columns[to] = new_columns[matrix->columns[from]];
            for (size_t part = 0; part < parts; part++)
                result->values[to * parts + part] = matrix->values[from * parts + part];
        }
    }
    matrix_sort_rows(result, first, end);
}

Matrix *matrix_permuted(const Matrix *matrix, const int32_t *row_order, const int32_t *column_order,
                        GError **error) {
    g_autoptr(Matrix) result = matrix_with_rows(matrix->rows, matrix->cols, matrix->parts, error);
    auto_pages int32_t *new_columns =
        result ? pages_allocate(matrix->cols * sizeof(int32_t), error) : NULL;
    if (!new_columns)
        return NULL;
    for (int32_t column = 0; column < matrix->cols; column++)
        new_columns[column_order[column]] = column;
    for (int32_t row = 0; row < matrix->rows; row++)
        result->row_start[row + 1] =
            matrix->row_start[row_order[row] + 1] - matrix->row_start[row_order[row]];
    if (!matrix_allocate_entries(result, error))
        return NULL;
#pragma omp parallel for schedule(dynamic) if (matrix->rows > 2 * BATCH_ROWS)
    for (int32_t first = 0; first < matrix->rows; first += BATCH_ROWS)
        copy_batch(result, matrix, first, row_order, new_columns);
    result->field = matrix->field;
    result->symmetry = matrix->symmetry;
    return g_steal_pointer(&result);
}

static Matrix *apply_order(const Matrix *matrix, const int32_t *order, GError **error) {
    if (matrix->rows == matrix->cols)
        return matrix_permuted(matrix, order, order, error);
    const int64_t count = graph_vertices(matrix);
    auto_pages int32_t *rows = pages_allocate(count * sizeof *rows, error);
    if (!rows)
        return NULL;
    int32_t *next_row = rows, *next_column = rows + matrix->rows;
    for (int64_t i = 0; i < count; i++)
        if (order[i] < matrix->rows)
            *next_row++ = order[i];
        else
            *next_column++ = order[i] - matrix->rows;
    return matrix_permuted(matrix, rows, rows + matrix->rows, error);
}

static Digest key_of(const Matrix *matrix, const char *ordering, uint64_t seed) {
    const Digest starts = digest_bytes(matrix->row_start, (matrix->rows + 1L) * sizeof(int32_t));
    const Digest columns = digest_bytes(matrix->columns, matrix->nnz * sizeof(int32_t));
    return digest_format("%d %s %lu %d %s %s", CACHE_FORMAT, ordering,
                         same(ordering, "random") ? seed : 0, matrix->cols, starts.text,
                         columns.text);
}

static Digest checksum_of(const Order *order, size_t bytes) {
    return digest_bytes(&order->key, bytes - sizeof order->checksum);
}

static bool read_cached(const char *path, Digest key, Order *order, size_t bytes) {
    FILE *file = fopen(path, "rbe");
    if (!file)
        return false;
    const bool is_whole = fread(order, 1, bytes, file) == bytes && fgetc(file) == EOF;
    fclose(file);
    const Digest checksum = checksum_of(order, bytes);
    return is_whole && memcmp(&order->key, &key, sizeof key) == 0 &&
           memcmp(&order->checksum, &checksum, sizeof checksum) == 0;
}

Matrix *matrix_reordered(const Matrix *matrix, const char *ordering, uint64_t seed, double *seconds,
                         GError **error) {
    if (graph_vertices(matrix) > MATRIX_LIMIT) {
        error_set(error, ERROR_SKIPPED, "its rows and columns are more than 32-bit indexes allow");
        return NULL;
    }
    const size_t bytes = sizeof(Order) + graph_vertices(matrix) * sizeof(int32_t);
    auto_pages Order *order = pages_allocate(bytes, error);
    if (!order)
        return NULL;
    const Digest key = key_of(matrix, ordering, seed);
    g_autofree char *path = cache_path("orderings/%s-%s", ordering, key.text);
    const bool is_cached = read_cached(path, key, order, bytes);
    const double start = seconds_now();
    if (!is_cached && !find_order(matrix, ordering, seed, order->vertices, error))
        return NULL;
    Matrix *result = apply_order(matrix, order->vertices, error);
    if (result && !is_cached) {
        order->key = key;
        order->seconds = seconds_now() - start;
        order->checksum = checksum_of(order, bytes);
        /* A cache that cannot be written only costs time. */
        write_file(path, (const char *)order, bytes, NULL);
    }
    *seconds = order->seconds;
    return result;
}
