#include "matrix/graph.h"

#include "base/resources.h"

#include <metis.h>
#include <stdlib.h>

enum { PARALLEL_FROM = 1 << 16 };

/* Ascending vertices: each of these columns, plus `offset`. */
typedef struct {
    const int32_t *next, *end;
    int32_t offset;
} Neighbours;

static Neighbours neighbours_in(const Matrix *matrix, int32_t row, int32_t offset) {
    if (row < 0 || row >= matrix->rows)
        return (Neighbours){0};
    return (Neighbours){matrix->columns + matrix->row_start[row],
                        matrix->columns + matrix->row_start[row + 1], offset};
}

static int32_t first_of(Neighbours list) {
    return list.next == list.end ? INT32_MAX : *list.next + list.offset;
}

/* Returns how many the vertex has, and writes them unless `to` is NULL. */
static int32_t merge_neighbours(const Matrix *matrix, const Matrix *transposed, int32_t vertex,
                                int32_t *to) {
    const int32_t first_column = matrix->rows == matrix->cols ? 0 : matrix->rows;
    Neighbours lists[] = {neighbours_in(matrix, vertex, first_column),
                          neighbours_in(transposed, vertex - first_column, 0)};
    for (int32_t count = 0;;) {
        const int32_t least = MIN(first_of(lists[0]), first_of(lists[1]));
        if (least == INT32_MAX)
            return count;
        for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
            if (first_of(lists[i]) == least)
                lists[i].next++;
        if (least != vertex && to)
            to[count] = least;
        count += least != vertex;
    }
}

Matrix *graph_of(const Matrix *matrix, GError **error) {
    Matrix pattern = *matrix;
    pattern.parts = 0;
    const int32_t vertices = (int32_t)graph_vertices(matrix);
    g_autoptr(Matrix) transposed = matrix_transposed(&pattern, error);
    g_autoptr(Matrix) graph = transposed ? matrix_with_rows(vertices, vertices, 0, error) : NULL;
    if (!graph)
        return NULL;
#pragma omp parallel for schedule(dynamic, 4096) if (matrix->nnz > PARALLEL_FROM)
    for (int32_t vertex = 0; vertex < vertices; vertex++)
        graph->row_start[vertex + 1] = merge_neighbours(matrix, transposed, vertex, NULL);
    if (!matrix_allocate_entries(graph, error))
        return NULL;
#pragma omp parallel for schedule(dynamic, 4096) if (matrix->nnz > PARALLEL_FROM)
    for (int32_t vertex = 0; vertex < vertices; vertex++)
        merge_neighbours(matrix, transposed, vertex, graph->columns + graph->row_start[vertex]);
    return g_steal_pointer(&graph);
}

static int32_t degree_of(const Matrix *graph, int32_t vertex) {
    return graph->row_start[vertex + 1] - graph->row_start[vertex];
}

/* A counting sort, from the highest degree. No vertex has as many neighbours as there are. */
bool graph_order_degree(const Matrix *graph, int32_t *order, GError **error) {
    auto_pages int32_t *ends = pages_allocate(graph->rows * sizeof *ends, error);
    if (!ends)
        return false;
    for (int32_t vertex = 0; vertex < graph->rows; vertex++)
        ends[degree_of(graph, vertex)]++;
    for (int32_t degree = graph->rows - 1; degree > 0; degree--)
        ends[degree - 1] += ends[degree];
    for (int32_t vertex = graph->rows - 1; vertex >= 0; vertex--)
        order[--ends[degree_of(graph, vertex)]] = vertex;
    return true;
}

static int compare_degrees(const void *first, const void *second, void *graph) {
    const int32_t a = *(const int32_t *)first, b = *(const int32_t *)second;
    const int32_t difference = degree_of(graph, a) - degree_of(graph, b);
    return difference ? difference : a - b;
}

typedef struct {
    int32_t count;    /* of the vertices that it has reached */
    int32_t depth;    /* their distinct distances from the root */
    int32_t farthest; /* the place in the queue of the first at the greatest distance */
} Search;

/* Breadth first, through the vertices that are not `seen`, which it marks. With `by_degree`, each
 * vertex's neighbours are queued from the lowest degree. */
static Search search_from(const Matrix *graph, int32_t root, bool by_degree, bool *seen,
                          int32_t *queue) {
    Search search = {.count = 1};
    queue[0] = root;
    seen[root] = true;
    for (int32_t head = 0, level_end = 0; head < search.count; head++) {
        if (head == level_end) {
            search.depth++;
            search.farthest = head;
            level_end = search.count;
        }
        const int32_t vertex = queue[head], before = search.count;
        for (int32_t i = graph->row_start[vertex]; i < graph->row_start[vertex + 1]; i++)
            if (!seen[graph->columns[i]]) {
                seen[graph->columns[i]] = true;
                queue[search.count++] = graph->columns[i];
            }
        if (by_degree && search.count - before > 1)
            qsort_r(queue + before, search.count - before, sizeof *queue, compare_degrees,
                    (void *)graph);
    }
    return search;
}

/* George and Liu's rule: moves to the farthest vertex of least degree, while that deepens the
 * search. */
static int32_t find_far_end(const Matrix *graph, int32_t root, bool *seen, int32_t *queue) {
    enum { MOST_MOVES = 8 };
    for (int32_t moves = 0, depth = 0; moves < MOST_MOVES; moves++) {
        const Search search = search_from(graph, root, false, seen, queue);
        for (int32_t i = 0; i < search.count; i++)
            seen[queue[i]] = false;
        if (search.depth <= depth)
            break;
        depth = search.depth;
        root = queue[search.farthest];
        for (int32_t i = search.farthest; i < search.count; i++)
            if (degree_of(graph, queue[i]) < degree_of(graph, root))
                root = queue[i];
    }
    return root;
}

/* Cuthill and McKee's search of each component, reversed. */
bool graph_order_rcm(const Matrix *graph, int32_t *order, GError **error) {
    auto_pages bool *seen = pages_allocate(graph->rows * sizeof *seen, error);
    if (!seen)
        return false;
    for (int32_t vertex = 0, listed = 0; vertex < graph->rows; vertex++)
        if (!seen[vertex]) {
            const int32_t root = find_far_end(graph, vertex, seen, order + listed);
            listed += search_from(graph, root, true, seen, order + listed).count;
        }
    for (int32_t low = 0, high = graph->rows - 1; low < high; low++, high--) {
        const int32_t swapped = order[low];
        order[low] = order[high];
        order[high] = swapped;
    }
    return true;
}

static bool check_metis(int status, GError **error) {
    if (status == METIS_OK)
        return true;
    if (status == METIS_ERROR_MEMORY)
        return fail_as(error, ERROR_MEMORY, "METIS needs more memory than there is");
    /* It catches SIGTERM while it works, and returns this. */
    if (status == METIS_ERROR)
        return fail_as(error, ERROR_TRANSIENT, "METIS was interrupted, or failed");
    return fail(error, "METIS refuses the graph, with status %d", status);
}

/* Nested dissection, with the library's defaults. It gets a copy in its own type of index, without
 * the vertices that have no neighbours, on which it is slow. Those come first. */
bool graph_order_metis(const Matrix *graph, int32_t *order, GError **error) {
    const size_t room = graph->rows + (size_t)1;
    auto_pages idx_t *starts = pages_allocate((4 * room + graph->nnz) * sizeof(idx_t), error);
    if (!starts)
        return false;
    idx_t *vertices = starts + room, *chosen = vertices + room, *places = chosen + room;
    idx_t *edges = places + room, count = 0;
    for (int32_t vertex = 0; vertex < graph->rows; vertex++)
        if (degree_of(graph, vertex)) {
            places[vertex] = count;
            vertices[count++] = vertex;
            starts[count] = graph->row_start[vertex + 1];
        } else
            *order++ = vertex;
    for (int32_t i = 0; i < graph->nnz; i++)
        edges[i] = places[graph->columns[i]];
    if (count &&
        !check_metis(METIS_NodeND(&count, starts, edges, NULL, NULL, chosen, places), error))
        return false;
    for (idx_t i = 0; i < count; i++)
        order[i] = (int32_t)vertices[chosen[i]];
    return true;
}
