/* Stiffness matrices of linear finite elements on unstructured meshes.
 *
 * The nodes are a Cloud, and the grid's sites around it are a fixed boundary. Each cell of the grid
 * is cut into triangles or tetrahedra in its own way, so a node has 4 to 8 neighbours in the plane
 * and 6 to 26 in space. Both nodes of an edge sum the same terms in the same order, so the matrices
 * are exactly symmetric. */
#include "matrix/generate_parts.h"

#include <math.h>

/* Lamé's constants of steel, in GPa. */
static const double LAMBDA = 121.2, MU = 80.8;

typedef struct {
    Cloud cloud;
    int32_t unknowns, rows;
} Mesh;

/* A square or cube of the grid. Bit k of a corner's index is its step along axis k. */
typedef struct {
    Point points[8];
    uint64_t ranks[8];
    int32_t nodes[8];
} Cell;

typedef struct {
    int corners[4];
} Simplex;

static Point difference(Point a, Point b) {
    return (Point){{a.at[0] - b.at[0], a.at[1] - b.at[1], a.at[2] - b.at[2]}};
}

static Point cross(Point a, Point b) {
    return (Point){{a.at[1] * b.at[2] - a.at[2] * b.at[1], a.at[2] * b.at[0] - a.at[0] * b.at[2],
                    a.at[0] * b.at[1] - a.at[1] * b.at[0]}};
}

static double dot(Point a, Point b) {
    return a.at[0] * b.at[0] + a.at[1] * b.at[1] + a.at[2] * b.at[2];
}

/* Of the angle at a corner of a square, between its two sides. */
static double cotangent(const Cell *cell, int corner) {
    Point along = difference(cell->points[corner ^ 1], cell->points[corner]);
    Point across = difference(cell->points[corner ^ 2], cell->points[corner]);
    return dot(along, across) / fabs(cross(along, across).at[2]);
}

/* By Delaunay's rule: the angles that face the diagonal make at most a straight one. */
static int cut_square(const Cell *cell, Simplex *simplices) {
    int end = cotangent(cell, 1) + cotangent(cell, 2) >= 0 ? 0 : 1;
    simplices[0] = (Simplex){{end, end ^ 3, end ^ 1}};
    simplices[1] = (Simplex){{end, end ^ 3, end ^ 2}};
    return 2;
}

/* Among the corners whose bits in `mask` are those of `like`. */
static int lowest_corner(const Cell *cell, int mask, int like) {
    int lowest = like;
    for (int corner = 0; corner < 8; corner++)
        if ((corner & mask) == (like & mask) && cell->ranks[corner] < cell->ranks[lowest])
            lowest = corner;
    return lowest;
}

/* Joins the corner of lowest rank to the three far faces. Each face is cut through its own lowest
 * corner, so neighbouring cubes agree. */
static int cut_cube(const Cell *cell, Simplex *simplices) {
    int apex = lowest_corner(cell, 0, 0), count = 0;
    for (int normal = 1; normal < 8; normal *= 2) {
        int start = lowest_corner(cell, normal, apex ^ normal), opposite = start ^ 7 ^ normal;
        for (int side = 1; side < 8; side *= 2)
            if (side != normal)
                simplices[count++] = (Simplex){{apex, start, opposite, start ^ side}};
    }
    return count;
}

/* Gives the gradient of each corner's basis function, and returns the area or volume. */
static double measure(const Cell *cell, Simplex simplex, int dimensions, Point *gradients) {
    Point edges[3] = {[2] = {{0, 0, 1}}};
    for (int k = 0; k < dimensions; k++)
        edges[k] =
            difference(cell->points[simplex.corners[k + 1]], cell->points[simplex.corners[0]]);
    double determinant = dot(edges[0], cross(edges[1], edges[2])), inverse = 1 / determinant;
    gradients[0] = (Point){{0}};
    for (int k = 0; k < dimensions; k++) {
        Point normal = cross(edges[(k + 1) % 3], edges[(k + 2) % 3]);
        for (int axis = 0; axis < 3; axis++)
            gradients[k + 1].at[axis] = normal.at[axis] * inverse;
        gradients[0] = difference(gradients[0], gradients[k + 1]);
    }
    return fabs(determinant) / (dimensions == 3 ? 6 : 2);
}

/* Between unknown i of a node with gradient a, and unknown j of one with gradient b. */
static double stiffness(const Mesh *mesh, Point a, int i, Point b, int j) {
    if (mesh->unknowns == 1)
        return dot(a, b);
    double coupling = LAMBDA * (a.at[i] * b.at[j]) + MU * (a.at[j] * b.at[i]);
    return i == j ? coupling + MU * dot(a, b) : coupling;
}

static void add_simplex(const Mesh *mesh, const Cell *cell, Simplex simplex, int32_t row,
                        Terms *terms) {
    int dimensions = mesh->cloud.dimensions, own = 0;
    while (own <= dimensions && cell->nodes[simplex.corners[own]] != row / mesh->unknowns)
        own++;
    if (own > dimensions)
        return;
    Point gradients[4];
    double volume = measure(cell, simplex, dimensions, gradients);
    for (int k = 0; k <= dimensions; k++)
        for (int j = 0; j < mesh->unknowns; j++) {
            int32_t column = cell->nodes[simplex.corners[k]] * mesh->unknowns + j;
            double value = stiffness(mesh, gradients[own], row % mesh->unknowns, gradients[k], j);
            if (column >= 0 && column < mesh->rows)
                terms_add(terms, column, volume * value);
        }
}

static Cell cell_at(const Cloud *cloud, Site origin) {
    Cell cell = {0};
    for (int corner = 0; corner < 1 << cloud->dimensions; corner++) {
        Site site = origin;
        for (int axis = 0; axis < cloud->dimensions; axis++)
            site.at[axis] += corner >> axis & 1;
        cell.points[corner] = cloud_point(cloud, site);
        cell.ranks[corner] = cloud_bits(cloud, site);
        cell.nodes[corner] = cloud_number(cloud, site);
    }
    return cell;
}

static void write_stiffness(const void *source, int32_t row, Terms *terms) {
    const Mesh *mesh = source;
    int dimensions = mesh->cloud.dimensions;
    for (int around = 0; around < 1 << dimensions; around++) {
        Site origin = cloud_site(&mesh->cloud, row / mesh->unknowns);
        for (int axis = 0; axis < dimensions; axis++)
            origin.at[axis] += (around >> axis & 1) - 1;
        Cell cell = cell_at(&mesh->cloud, origin);
        Simplex simplices[6];
        int count = dimensions == 3 ? cut_cube(&cell, simplices) : cut_square(&cell, simplices);
        for (int i = 0; i < count; i++)
            add_simplex(mesh, &cell, simplices[i], row, terms);
    }
}

/* Cuthill and McKee's search from a corner, reversed. A node's unknowns stay together, and a last
 * node that lacks some stays last. */
static void number_by_levels(const Matrix *matrix, const void *source, int32_t *order) {
    int32_t unknowns = ((const Mesh *)source)->unknowns, nodes = matrix->rows / unknowns;
    g_autofree bool *seen = g_new0(bool, nodes + 1);
    g_autofree int32_t *queue = g_new0(int32_t, nodes + 1);
    seen[0] = seen[nodes] = true;
    for (int32_t head = 0, tail = 1; head < nodes; head++) {
        int32_t row = queue[head] * unknowns;
        for (int32_t i = matrix->row_start[row]; i < matrix->row_start[row + 1]; i += unknowns) {
            int32_t neighbour = matrix->columns[i] / unknowns;
            if (!seen[neighbour])
                queue[tail++] = neighbour;
            seen[neighbour] = true;
        }
    }
    for (int32_t row = 0; row < matrix->rows; row++) {
        int32_t place = row / unknowns, node = place < nodes ? queue[nodes - 1 - place] : nodes;
        order[row] = node * unknowns + row % unknowns;
    }
}

static Mesh mesh_new(int32_t rows, int dimensions, int32_t unknowns, uint64_t seed) {
    /* Larger shifts could turn an element inside out. */
    double jitter = dimensions == 3 ? 0.15 : 0.24;
    return (Mesh){cloud_new((rows - 1) / unknowns + 1, dimensions, jitter, seed), unknowns, rows};
}

static Matrix *assemble(const Mesh *mesh, Numbering *number, const void *source, GError **error) {
    g_autoptr(Matrix) matrix =
        model_from_rows(mesh->rows, mesh->rows, write_stiffness, mesh, error);
    return model_renumbered(matrix, number, source, error);
}

Matrix *model_poisson2d(int32_t size, uint64_t seed, GError **error) {
    Mesh mesh = mesh_new(size, 2, 1, seed);
    return assemble(&mesh, number_by_levels, &mesh, error);
}

Matrix *model_poisson3d(int32_t size, uint64_t seed, GError **error) {
    Mesh mesh = mesh_new(size, 3, 1, seed);
    return assemble(&mesh, number_by_district, &mesh.cloud, error);
}

Matrix *model_elasticity(int32_t size, uint64_t seed, GError **error) {
    Mesh mesh = mesh_new(size, 3, 3, seed);
    return assemble(&mesh, number_by_levels, &mesh, error);
}
