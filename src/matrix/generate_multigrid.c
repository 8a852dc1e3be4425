/* The first coarse grid of smoothed-aggregation multigrid: P' A P.
 *
 * A is 7-point diffusion through a random medium. Its nodes come in cubes of eight, and each cube
 * is the core of one aggregate, which wins nodes from the cubes beside it and loses others to them.
 * P is the aggregates' indicator after one Jacobi step. As in a real solver, rounding leaves the
 * result not quite symmetric. */
#include "base/resources.h"
#include "matrix/generate_parts.h"

enum { CUBE = 8, NEIGHBOURS = 6, BYTES_A_ROW = 3000 };

/* Node 8c + k is corner k of cube c. Returns -1 beyond the boundary. */
static int32_t node_beside(const Cloud *cubes, int32_t node, int direction) {
    int axis = direction / 2, upwards = direction % 2, corner = node % CUBE;
    if ((corner >> axis & 1) != upwards)
        return node ^ 1 << axis;
    Site site = cloud_site(cubes, node / CUBE);
    site.at[axis] += upwards ? 1 : -1;
    int32_t cube = cloud_number(cubes, site);
    return cube < 0 ? -1 : cube * CUBE + (corner ^ 1 << axis);
}

static double conductivity(const Cloud *cubes, int32_t node) {
    return 0.1 + random_fraction(random_at(cubes->seed, node));
}

static void write_diffusion(const void *source, int32_t node, Terms *terms) {
    double own = conductivity(source, node);
    for (int direction = 0; direction < NEIGHBOURS; direction++) {
        int32_t other = node_beside(source, node, direction);
        double theirs = other < 0 ? own : conductivity(source, other);
        double harmonic_mean = 2 * (own * theirs) / (own + theirs);
        terms_add(terms, node, harmonic_mean);
        if (other >= 0)
            terms_add(terms, other, -harmonic_mean);
    }
}

static int32_t aggregate_of(const Cloud *cubes, int32_t node) {
    uint64_t direction = random_at(~cubes->seed, node) % (2 * (uint64_t)NEIGHBOURS);
    if (node % CUBE == 0 || direction >= NEIGHBOURS)
        return node / CUBE;
    int32_t other = node_beside(cubes, node, (int)direction);
    return (other < 0 ? node : other) / CUBE;
}

typedef struct {
    const Cloud *cubes;
    const Matrix *fine;
} Level;

static void write_prolongation(const void *source, int32_t node, Terms *terms) {
    const Level *level = source;
    const Matrix *fine = level->fine;
    const double damping = 2.0 / 3;
    int32_t diagonal = fine->row_start[node];
    while (fine->columns[diagonal] != node)
        diagonal++;
    terms_add(terms, aggregate_of(level->cubes, node), 1);
    for (int32_t i = fine->row_start[node]; i < fine->row_start[node + 1]; i++)
        terms_add(terms, aggregate_of(level->cubes, fine->columns[i]),
                  -damping * fine->values[i] / fine->values[diagonal]);
}

Matrix *model_multigrid(int32_t size, uint64_t seed, GError **error) {
    if (!memory_suffices((size_t)size * BYTES_A_ROW, error))
        return NULL;
    Cloud cubes = cloud_new(size, 3, 0, seed);
    int32_t nodes = size * CUBE;
    g_autoptr(Matrix) fine = model_from_rows(nodes, nodes, write_diffusion, &cubes, error);
    if (!fine)
        return NULL;
    g_autoptr(Matrix) prolongation =
        model_from_rows(nodes, size, write_prolongation, &(Level){&cubes, fine}, error);
    g_autoptr(Matrix) restriction = matrix_transposed(prolongation, error);
    g_autoptr(Matrix) restricted = model_product(restriction, fine, error);
    return model_product(restricted, prolongation, error);
}
