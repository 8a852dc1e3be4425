#include "matrix/generate_parts.h"

#include "base/resources.h"
#include "matrix/ordering.h"

#include <stdlib.h>

enum { BATCH_ROWS = 2048, FIRST_ROOM = 1024 };

/* The entries of a batch of rows. A hash table finds those of the newest row by their column. */
struct Terms {
    int32_t *columns;
    double *values;
    size_t count, room, row_start;
    size_t *table; /* entries plus 1; one from an earlier row counts as a free slot */
    size_t slots;  /* a power of two */
};

static size_t *slot_of(const Terms *terms, int32_t column) {
    size_t slot = (column * UINT64_C(0x9e3779b97f4a7c15)) >> 32;
    for (;; slot++) {
        size_t *held = &terms->table[slot & (terms->slots - 1)];
        if (*held <= terms->row_start || terms->columns[*held - 1] == column)
            return held;
    }
}

static void grow_table(Terms *terms) {
    g_free(terms->table);
    terms->slots = MAX(2 * terms->slots, FIRST_ROOM);
    terms->table = g_new0(size_t, terms->slots);
    for (size_t i = terms->row_start; i < terms->count; i++)
        *slot_of(terms, terms->columns[i]) = i + 1;
}

void terms_add(Terms *terms, int32_t column, double value) {
    if (2 * (terms->count - terms->row_start) >= terms->slots)
        grow_table(terms);
    size_t *held = slot_of(terms, column);
    if (*held > terms->row_start) {
        terms->values[*held - 1] += value;
        return;
    }
    if (terms->count == terms->room) {
        terms->room = MAX(2 * terms->room, FIRST_ROOM);
        terms->columns = g_renew(int32_t, terms->columns, terms->room);
        terms->values = g_renew(double, terms->values, terms->room);
    }
    terms->columns[terms->count] = column;
    terms->values[terms->count] = value;
    *held = ++terms->count;
}

void terms_add_row(Terms *terms, const Matrix *matrix, int32_t row, double factor) {
    for (int32_t i = matrix->row_start[row]; i < matrix->row_start[row + 1]; i++)
        terms_add(terms, matrix->columns[i], factor * matrix->values[i]);
}

static int32_t batch_end(const Matrix *matrix, int32_t batch) {
    return (int32_t)MIN((batch + INT64_C(1)) * BATCH_ROWS, matrix->rows);
}

static Terms write_batch(Matrix *matrix, int32_t batch, RowWriter *write, const void *source) {
    Terms terms = {0};
    for (int32_t row = batch * BATCH_ROWS; row < batch_end(matrix, batch); row++) {
        terms.row_start = terms.count;
        write(source, row, &terms);
        matrix->row_start[row + 1] = (int32_t)(terms.count - terms.row_start);
    }
    g_clear_pointer(&terms.table, g_free);
    return terms;
}

static void store_batch(Matrix *matrix, int32_t batch, const Terms *terms) {
    int32_t first = matrix->row_start[batch * BATCH_ROWS];
    memcpy(matrix->columns + first, terms->columns, terms->count * sizeof(int32_t));
    memcpy(matrix->values + first, terms->values, terms->count * sizeof(double));
    matrix_sort_rows(matrix, batch * BATCH_ROWS, batch_end(matrix, batch));
}

Matrix *model_from_rows(int32_t rows, int32_t cols, RowWriter *write, const void *source,
                        GError **error) {
    g_autoptr(Matrix) matrix = matrix_with_rows(rows, cols, 1, error);
    if (!matrix)
        return NULL;
    int32_t count = (rows - 1) / BATCH_ROWS + 1;
    g_autofree Terms *batches = g_new(Terms, count);
#pragma omp parallel for schedule(dynamic) if (count > 2)
    for (int32_t batch = 0; batch < count; batch++)
        batches[batch] = write_batch(matrix, batch, write, source);
    bool allocated = matrix_allocate_entries(matrix, error);
#pragma omp parallel for schedule(dynamic) if (count > 2)
    for (int32_t batch = 0; batch < count; batch++) {
        if (allocated && batches[batch].count)
            store_batch(matrix, batch, &batches[batch]);
        g_free(batches[batch].columns);
        g_free(batches[batch].values);
    }
    return allocated ? g_steal_pointer(&matrix) : NULL;
}

typedef struct {
    const Matrix *left, *right;
    double factor;
} Operands;

static void write_product(const void *source, int32_t row, Terms *terms) {
    const Operands *operands = source;
    const Matrix *left = operands->left;
    for (int32_t i = left->row_start[row]; i < left->row_start[row + 1]; i++)
        terms_add_row(terms, operands->right, left->columns[i], left->values[i]);
}

Matrix *model_product(const Matrix *left, const Matrix *right, GError **error) {
    if (!left || !right)
        return NULL;
    return model_from_rows(left->rows, right->cols, write_product, &(Operands){left, right}, error);
}

static void write_sum(const void *source, int32_t row, Terms *terms) {
    const Operands *operands = source;
    terms_add_row(terms, operands->left, row, 1);
    terms_add_row(terms, operands->right, row, operands->factor);
}

Matrix *model_mirrored(const Matrix *matrix, double factor, GError **error) {
    g_autoptr(Matrix) transposed = matrix_transposed(matrix, error);
    if (!transposed)
        return NULL;
    Operands operands = {matrix, transposed, factor};
    return model_from_rows(matrix->rows, matrix->cols, write_sum, &operands, error);
}

Matrix *model_renumbered(const Matrix *matrix, Numbering *number, const void *source,
                         GError **error) {
    if (!matrix)
        return NULL;
    auto_pages int32_t *order = pages_allocate(sizeof *order * matrix->rows, error);
    if (!order)
        return NULL;
    number(matrix, source, order);
    return matrix_permuted(matrix, order, order, error);
}

Cloud cloud_new(int32_t count, int dimensions, double jitter, uint64_t seed) {
    int64_t side = 1;
    while (side * side * (dimensions == 3 ? side : 1) < count)
        side++;
    return (Cloud){count, (int32_t)side, dimensions, jitter, seed};
}

Site cloud_site(const Cloud *cloud, int32_t number) {
    int32_t side = cloud->side;
    return (Site){{number % side, number / side % side, number / side / side}};
}

int32_t cloud_number(const Cloud *cloud, Site site) {
    int64_t number = 0;
    for (int axis = 2; axis >= 0; axis--) {
        if (site.at[axis] < 0 || site.at[axis] >= cloud->side)
            return -1;
        number = number * cloud->side + site.at[axis];
    }
    return number < cloud->count ? (int32_t)number : -1;
}

uint64_t cloud_bits(const Cloud *cloud, Site site) {
    uint64_t position = 0;
    for (int axis = 0; axis < 3; axis++)
        position = (position << 20) + site.at[axis];
    return random_at(cloud->seed, position);
}

Point cloud_point(const Cloud *cloud, Site site) {
    uint64_t bits = cloud_bits(cloud, site);
    Point point = {{0}};
    for (int axis = 0; axis < cloud->dimensions; axis++) {
        double shift = 2 * random_fraction(random_at(bits, axis)) - 1;
        point.at[axis] = site.at[axis] + cloud->jitter * shift;
    }
    return point;
}

double squared_distance(Point a, Point b) {
    double sum = 0;
    for (int axis = 0; axis < 3; axis++)
        sum += (a.at[axis] - b.at[axis]) * (a.at[axis] - b.at[axis]);
    return sum;
}

static int compare_keys(const void *a, const void *b) {
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

/* Appends the points of one line from south to north, or one such plane, of a district. They are in
 * order of their random shifts, which is that from west to east. */
static int32_t *number_line(const Cloud *cloud, Site corner, int32_t width, int32_t *order) {
    g_autofree uint64_t *keys = g_new(uint64_t, (size_t)width * width);
    size_t count = 0;
    for (int32_t z = 0; z < (cloud->dimensions == 3 ? width : 1); z++)
        for (int32_t y = 0; y < width; y++) {
            Site site = {{corner.at[0], corner.at[1] + y, corner.at[2] + z}};
            int32_t number = cloud_number(cloud, site);
            if (number >= 0)
                keys[count++] = (random_at(cloud_bits(cloud, site), 0) >> 32 << 32) + number;
        }
    qsort(keys, count, sizeof *keys, compare_keys);
    for (size_t i = 0; i < count; i++)
        *order++ = (int32_t)(uint32_t)keys[i];
    return order;
}

void number_by_district(const Matrix *matrix, const void *source, int32_t *order) {
    const Cloud *cloud = source;
    int32_t width = cloud->dimensions == 3 ? 16 : 128;
    int32_t height = cloud->dimensions == 3 ? cloud->side : 1;
    for (int32_t z = 0; z < height; z += width)
        for (int32_t y = 0; y < cloud->side; y += width)
            for (int32_t x = 0; x < cloud->side; x++)
                order = number_line(cloud, (Site){{x, y, z}}, width, order);
}
