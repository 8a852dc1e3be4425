#include "matrix/generate.h"

#include "base/resources.h"
#include "matrix/generate_parts.h"

enum {
    RANDOM_ROW = 16,
    HALF_BAND = 16,
    BLOCK_ROWS = 1024,
    SHUFFLED_NODES = 256,
    PORE_SPACING = 12
};

struct Recipe {
    const Generator *generator;
    int32_t rows;
    uint64_t seed;
    int32_t side;              /* of the smallest square or cube that holds the nodes */
    int levels;                /* bits in a row's number */
    double expected[32];       /* entries in an R-MAT row, by the number of ones among those bits */
    int32_t *node_of, *row_of; /* in a grid with holes; a node in a hole has row -1 */
};

static Random row_random(const Recipe *recipe, int32_t row) {
    return (Random){random_at(recipe->seed, row), 0};
}

/* Nodes fill the grid in order, so its last layer may be partly empty. */
static int grid_pattern(const Recipe *recipe, int32_t row, int32_t *columns) {
    const Generator *generator = recipe->generator;
    int32_t side = recipe->side, unknowns = generator->unknowns, node = row / unknowns;
    int32_t x = node % side, y = node / side % side, z = node / side / side;
    int count = 0, depth = generator->dimensions == 3;
    for (int dz = z ? -depth : 0; dz <= depth; dz++)
        for (int dy = -(y > 0); dy <= (y + 1 < side); dy++) {
            int width = generator->corners || (!dz && !dy);
            if (!generator->corners && dz && dy)
                continue;
            int64_t middle = node + ((int64_t)dz * side + dy) * side;
            int64_t first = (middle - (width && x > 0)) * unknowns;
            int64_t end = MIN((middle + 1 + (width && x + 1 < side)) * unknowns, recipe->rows);
            for (int64_t column = first; columns && column < end; column++)
                columns[count + column - first] = (int32_t)column;
            count += (int)MAX(end - first, 0);
        }
    return count;
}

/* One to one within each whole block of nodes, and its own inverse: it swaps the halves of the
 * number within the block. */
static int32_t shuffle_node(const Recipe *recipe, int32_t node) {
    const bool in_last_block = node / SHUFFLED_NODES == recipe->rows / SHUFFLED_NODES;
    if (in_last_block)
        return node;
    const int32_t within = node % SHUFFLED_NODES;
    return node - within + within % 16 * 16 + within / 16;
}

/* Like a tetrahedral mesh: each node keeps about half of its 26 neighbours, and nodes that are
 * near each other get numbers that are near, but not next to each other. */
static int mesh_pattern(const Recipe *recipe, int32_t row, int32_t *columns) {
    int32_t node = shuffle_node(recipe, row), neighbours[27];
    int count = 0;
    for (int i = 0, all = grid_pattern(recipe, node, neighbours); i < all; i++) {
        uint64_t edge = (uint64_t)MIN(node, neighbours[i]) << 32 | MAX(node, neighbours[i]);
        bool kept = neighbours[i] == node || random_at(recipe->seed, edge) % 26 < 14;
        if (kept && columns)
            columns[count] = shuffle_node(recipe, neighbours[i]);
        count += kept;
    }
    return count;
}

/* Each cube of the grid has a ball-shaped hole, of a random size. */
static bool in_pore(const Recipe *recipe, int64_t node) {
    int64_t cube = 0, distance = 0;
    for (int axis = 0; axis < 3; axis++, node /= recipe->side) {
        int64_t at = axis == 2 ? node : node % recipe->side,
                offset = at % PORE_SPACING - PORE_SPACING / 2;
        cube = cube * recipe->side + at / PORE_SPACING;
        distance += offset * offset;
    }
    return distance < (int64_t)(random_at(recipe->seed, cube) % 36);
}

static bool number_nodes(Recipe *recipe, GError **error) {
    /* Holes take under half of any cube, and the last nodes look a layer beyond themselves. */
    size_t nodes = 2 * (size_t)recipe->rows + (size_t)PORE_SPACING * recipe->side * recipe->side;
    if (!(recipe->node_of = pages_allocate(recipe->rows * sizeof(int32_t), error)) ||
        !(recipe->row_of = pages_allocate(nodes * sizeof(int32_t), error)))
        return false;
#pragma omp parallel for if (nodes > 16 * BLOCK_ROWS)
    for (size_t node = 0; node < nodes; node++)
        recipe->row_of[node] = -in_pore(recipe, (int64_t)node);
    for (int32_t node = 0, row = 0; node < (int64_t)nodes; node++) {
        const bool has_row = recipe->row_of[node] >= 0 && row < recipe->rows;
        recipe->row_of[node] = has_row ? row : -1;
        if (has_row)
            recipe->node_of[row++] = node;
    }
    return true;
}

static int porous_pattern(const Recipe *recipe, int32_t row, int32_t *columns) {
    Recipe whole = {recipe->generator, INT32_MAX, .side = recipe->side};
    int32_t neighbours[7] = {0};
    int count = 0;
    for (int i = 0, all = grid_pattern(&whole, recipe->node_of[row], neighbours); i < all; i++) {
        if (recipe->row_of[neighbours[i]] >= 0 && columns)
            columns[count] = recipe->row_of[neighbours[i]];
        count += recipe->row_of[neighbours[i]] >= 0;
    }
    return count;
}

static int band_pattern(const Recipe *recipe, int32_t row, int32_t *columns) {
    int32_t first = MAX(row - HALF_BAND, 0), count = MIN(row + HALF_BAND + 1, recipe->rows) - first;
    for (int i = 0; columns && i < count; i++)
        columns[i] = first + i;
    return count;
}

static int uniform_pattern(const Recipe *recipe, int32_t row, int32_t *columns) {
    int count = MIN(RANDOM_ROW, recipe->rows);
    Random random = row_random(recipe, row);
    for (int i = 0; columns && i < count;) {
        columns[i] = (int32_t)random_below(&random, recipe->rows);
        bool repeated = false;
        for (int j = 0; j < i; j++)
            repeated |= columns[j] == columns[i];
        i += !repeated;
    }
    return count;
}

/* R-MAT with Graph500's probabilities (0.57, 0.19, 0.19, 0.05), drawn a row at a time. Each bit of
 * a row is 1 with probability 0.24. The column's bit is then 1 with probability 1/4 beside a 0, and
 * 1/4 * 53/64 beside a 1, which bitwise operations on random words give for all levels at once. */
static int rmat_pattern(const Recipe *recipe, int32_t row, int32_t *columns) {
    Random random = row_random(recipe, row);
    double fraction = random_fraction(random_next(&random));
    int count = (int)(recipe->expected[__builtin_popcount(row)] + fraction);
    for (int i = 0; columns && i < count;) {
        uint64_t a = random_next(&random), b = random_next(&random);
        uint64_t c = random_next(&random), d = random_next(&random);
        uint64_t most = b | b >> 32 | (c & (c >> 32 | (d & d >> 32)));
        uint64_t column =
            a & a >> 32 & (most | ~(uint64_t)row) & ((UINT64_C(1) << recipe->levels) - 1);
        columns[i] = (int32_t)column;
        i += column < (uint64_t)recipe->rows;
    }
    return count;
}

const Generator generators[] = {
    {"stencil5", "5-point Laplacian on a square grid", 5, grid_pattern, 2, 1, false, true},
    {"stencil7", "7-point Laplacian on a cubic grid", 7, grid_pattern, 3, 1, false, true},
    {"stencil27", "27-point Laplacian on a cubic grid", 27, grid_pattern, 3, 1, true, true},
    {"stencil27-random", "27-point stencil, random values", 27, grid_pattern, 3, 1, true, false},
    {"fem", "27-point stencil, three unknowns a node, random values", 81, grid_pattern, 3, 3, true,
     false},
    {"mesh", "unstructured 3D mesh, about 15 entries a row, random values", 15, mesh_pattern, 3, 1,
     true, false},
    {"porous", "7-point Laplacian on a cubic grid with holes", 7, porous_pattern, 3, 1, false,
     true},
    {"banded", "33 diagonals, random values", 2 * HALF_BAND + 1, .pattern = band_pattern},
    {"rmat", "R-MAT graph, 16 draws a row, random values", RANDOM_ROW, .pattern = rmat_pattern},
    {"uniform", "16 random columns a row, random values", RANDOM_ROW, .pattern = uniform_pattern},
    {"poisson2d", "Poisson's equation on unstructured triangles", 7, .model = model_poisson2d},
    {"poisson3d", "Poisson's equation on unstructured tetrahedra", 15, .model = model_poisson3d},
    {"elasticity", "elasticity on tetrahedra, three unknowns a node", 45,
     .model = model_elasticity},
    {"multigrid", "a coarse grid of algebraic multigrid", 42, .model = model_multigrid},
    {"road", "a road network, with lengths", 3, .model = model_road},
    {"neighbours", "a graph of nearest neighbours, in random order", 17, .model = model_neighbours},
    {"circuit", "a circuit: short rows, and a few huge ones", 6, .model = model_circuit},
    {"web", "links between web pages, sorted by address", 11, .model = model_web},
    {"cover", "a covering LP; the size is its columns, 256 for each row", 10, .model = model_cover},
    {"ratings", "users' ratings of a fifth as many films", 80, .model = model_ratings},
    {0},
};

static void weigh_rmat_rows(Recipe *recipe) {
    while (INT64_C(1) << recipe->levels < recipe->rows)
        recipe->levels++;
    const double odds = 0.24 / 0.76;
    double weights[32] = {1}, total = 0, free_bits = 1;
    for (size_t ones = 1; ones < G_N_ELEMENTS(weights); ones++)
        weights[ones] = weights[ones - 1] * odds;
    /* Each 1 in `rows` stands for the rows that share the bits above it and have a 0 there. */
    for (int32_t above = recipe->rows; above; above >>= 1, free_bits *= 1 + odds)
        if (above & 1)
            total += weights[__builtin_popcount(above) - 1] * free_bits;
    for (size_t ones = 0; ones < G_N_ELEMENTS(weights); ones++)
        recipe->expected[ones] = (double)RANDOM_ROW * recipe->rows * weights[ones] / total;
}

static Recipe recipe_for(const Generator *generator, int32_t rows, uint64_t seed) {
    Recipe recipe = {generator, rows, seed, .side = 1};
    if (generator->dimensions) {
        const int32_t nodes = (rows - 1) / generator->unknowns + 1;
        recipe.side = cloud_new(nodes, generator->dimensions, 0, seed).side;
    }
    weigh_rmat_rows(&recipe);
    return recipe;
}

static bool fill_pattern(const Recipe *recipe, Matrix *matrix, GError **error) {
    const Generator *generator = recipe->generator;
    int32_t rows = matrix->rows, *starts = matrix->row_start;
#pragma omp parallel for if (rows > 16 * BLOCK_ROWS)
    for (int32_t row = 0; row < rows; row++)
        starts[row + 1] = generator->pattern(recipe, row, NULL);
    for (int32_t row = 0; row < rows; row++)
        starts[row + 1] += starts[row];
    matrix->nnz = starts[rows];
    if (!(matrix->columns = pages_allocate((size_t)matrix->nnz * sizeof(int32_t), error)))
        return false;
    bool repeats = false;
#pragma omp parallel for schedule(dynamic) reduction(| : repeats) if (rows > 4 * BLOCK_ROWS)
    for (int32_t first = 0; first < rows; first += BLOCK_ROWS) {
        int32_t end = MIN(first + BLOCK_ROWS, rows);
        for (int32_t row = first; row < end; row++)
            generator->pattern(recipe, row, matrix->columns + starts[row]);
        repeats |= matrix_sort_rows(matrix, first, end);
    }
    if (repeats)
        matrix_merge_duplicates(matrix);
    return true;
}

static inline double value_at(const Recipe *recipe, int32_t entry, bool on_diagonal) {
    const Generator *generator = recipe->generator;
    if (!generator->laplacian)
        return random_value(random_at(~recipe->seed, entry));
    return on_diagonal ? generator->row_length - 1 : -1;
}

static void fill_values(const Recipe *recipe, Matrix *matrix) {
#pragma omp parallel for schedule(dynamic, 4 * BLOCK_ROWS) if (matrix->rows > 16 * BLOCK_ROWS)
    for (int32_t row = 0; row < matrix->rows; row++)
        for (int32_t i = matrix->row_start[row]; i < matrix->row_start[row + 1]; i++)
            matrix->values[i] = value_at(recipe, i, matrix->columns[i] == row);
}

Matrix *matrix_generate(const Generator *generator, int32_t rows, uint64_t seed, GError **error) {
    int64_t entries = (int64_t)rows * generator->row_length;
    if (entries > MATRIX_LIMIT) {
        error_set(error, ERROR_SKIPPED,
                  "it would have about %ld entries, and 32-bit indexes allow %d", entries,
                  MATRIX_LIMIT);
        return NULL;
    }
    if (generator->model) {
        /* It holds up to four forms of the matrix at once. */
        bool fits = memory_suffices(4 * entries * (sizeof(int32_t) + sizeof(double)), error);
        return fits ? generator->model(rows, seed, error) : NULL;
    }
    Recipe recipe = recipe_for(generator, rows, seed);
    bool numbered = generator->pattern != porous_pattern || number_nodes(&recipe, error);
    auto_pages int32_t *node_of G_GNUC_UNUSED = recipe.node_of;
    auto_pages int32_t *row_of G_GNUC_UNUSED = recipe.row_of;
    g_autoptr(Matrix) matrix = g_new0(Matrix, 1);
    matrix->rows = matrix->cols = rows;
    if (!numbered || !memory_suffices(entries * (sizeof(int32_t) + sizeof(double)), error) ||
        !(matrix->row_start = pages_allocate(((size_t)rows + 1) * sizeof(int32_t), error)) ||
        !fill_pattern(&recipe, matrix, error) ||
        !(matrix->values = pages_allocate((size_t)matrix->nnz * sizeof(double), error)))
        return NULL;
    matrix->parts = 1;
    fill_values(&recipe, matrix);
    return g_steal_pointer(&matrix);
}
