/* The generators that model an application, and the parts that they are built from.
 *
 * They use only arithmetic that IEEE 754 fixes, in a fixed order, so a matrix is the same on every
 * machine and for any number of threads. */
#pragma once

#include "base/random.h"
#include "matrix/matrix.h"

typedef Matrix *Model(int32_t size, uint64_t seed, GError **error);

/* generate_meshes.c */
Model model_poisson2d, model_poisson3d, model_elasticity;

/* generate_multigrid.c */
Model model_multigrid;

/* generate_networks.c */
Model model_road, model_neighbours, model_circuit, model_web, model_cover, model_ratings;

/* The row that is being written. Terms of one column are summed in the order of their coming. */
typedef struct Terms Terms;
void terms_add(Terms *terms, int32_t column, double value);
void terms_add_row(Terms *terms, const Matrix *matrix, int32_t row, double factor);

/* Threads call this at once, for different rows. */
typedef void RowWriter(const void *source, int32_t row, Terms *terms);

/* All that follow return NULL, with the error, where memory or 32-bit indexes do not suffice. Given
 * a NULL matrix they return NULL too, so a chain of them needs one check. */
Matrix *model_from_rows(int32_t rows, int32_t cols, RowWriter *write, const void *source,
                        GError **error);
Matrix *model_product(const Matrix *left, const Matrix *right, GError **error);

/* The matrix plus `factor` times its transpose. */
Matrix *model_mirrored(const Matrix *matrix, double factor, GError **error);

/* Fills `order` with a square matrix's rows, as they are to be numbered. */
typedef void Numbering(const Matrix *matrix, const void *source, int32_t *order);
Matrix *model_renumbered(const Matrix *matrix, Numbering *number, const void *source,
                         GError **error);

/* Points 0 to count - 1 fill a square or cubic grid in order, each moved at random by up to
 * `jitter` along each axis. The grid goes on beyond them. */
typedef struct {
    int32_t count, side, dimensions;
    double jitter;
    uint64_t seed;
} Cloud;

typedef struct {
    int32_t at[3];
} Site;

typedef struct {
    double at[3];
} Point;

Cloud cloud_new(int32_t count, int dimensions, double jitter, uint64_t seed);
Site cloud_site(const Cloud *cloud, int32_t number);
int32_t cloud_number(const Cloud *cloud, Site site); /* -1 beyond the points */
uint64_t cloud_bits(const Cloud *cloud, Site site);  /* random, and the site's own */
Point cloud_point(const Cloud *cloud, Site site);
double squared_distance(Point a, Point b);

/* A Numbering of a Cloud: district by district, and within each from west to east. */
Numbering number_by_district;

/* From 0 up to 1. */
static inline double random_fraction(uint64_t bits) {
    return (double)(bits >> 11) * 0x1p-53;
}
