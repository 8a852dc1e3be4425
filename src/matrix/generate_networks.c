/* Matrices that come from no mesh: roads, nearest neighbours, a circuit, the web, crew scheduling
 * and ratings. docs/matrices.md sets each beside real ones of its kind. */
#include "matrix/generate_parts.h"
#include "matrix/ordering.h"

#include <math.h>

typedef struct {
    int32_t rows, cols;
    uint64_t seed;
} Network;

static Random random_for(const Network *network, int32_t row) {
    return (Random){random_at(network->seed, row), 0};
}

static bool chance(Random *random, double probability) {
    return random_fraction(random_next(random)) < probability;
}

/* From 0 to limit - 1, with each power of two as likely as any other: Zipf's law. */
static int32_t random_zipf(Random *random, int32_t limit) {
    for (;;) {
        uint64_t octave = UINT64_C(1) << random_below(random, g_bit_storage(limit));
        uint64_t drawn = octave - 1 + random_below(random, octave);
        if (drawn < (uint64_t)limit)
            return (int32_t)drawn;
    }
}

/* From `least` to `most`, with a tail that falls as the square: the mean is about twice `least`. */
static int32_t random_pareto(Random *random, double least, int32_t most) {
    double drawn = least / sqrt(1 - random_fraction(random_next(random)));
    return (int32_t)MIN(drawn, most);
}

/* One of `count` things, of which a few, in no order, are very popular. */
static int32_t random_popular(const Network *network, Random *random, int32_t count, int32_t ties) {
    int32_t rank = random_zipf(random, MAX(count / ties, 1)) * ties;
    rank += (int32_t)random_below(random, ties);
    return (int32_t)(random_at(~network->seed, rank) % count);
}

/* For rows that may name a column twice. */
static Matrix *with_ones(Matrix *matrix) {
    for (int32_t i = 0; matrix && i < matrix->nnz; i++)
        matrix->values[i] = 1;
    return matrix;
}

/* Every junction has a road to the east or the north, which joins them all, and some have both. */
static void write_roads(const void *source, int32_t junction, Terms *terms) {
    const Cloud *cloud = source;
    Site site = cloud_site(cloud, junction);
    Random random = {~cloud_bits(cloud, site), 0};
    bool both = chance(&random, 0.2);
    int first_axis = chance(&random, 0.5);
    for (int turn = 0; turn < 2; turn++) {
        Site next = site;
        next.at[first_axis ^ turn]++;
        int32_t other = cloud_number(cloud, next);
        if (other < 0)
            continue;
        double length = sqrt(squared_distance(cloud_point(cloud, site), cloud_point(cloud, next)));
        terms_add(terms, other, length);
        if (!both)
            return;
    }
}

Matrix *model_road(int32_t size, uint64_t seed, GError **error) {
    Cloud cloud = cloud_new(size, 2, 0.5, seed);
    g_autoptr(Matrix) one_way = model_from_rows(size, size, write_roads, &cloud, error);
    g_autoptr(Matrix) two_way = model_mirrored(one_way, 1, error);
    return model_renumbered(two_way, number_by_district, &cloud, error);
}

enum { NEAREST = 15, REACH = 2, SEARCHED = 2 * REACH + 1 };

typedef struct {
    double distance;
    int32_t point;
} Neighbour;

static void keep_if_near(Neighbour *nearest, Neighbour found) {
    int place = NEAREST;
    for (; place > 0 && found.distance < nearest[place - 1].distance; place--)
        nearest[place] = nearest[place - 1];
    nearest[place] = found;
}

/* The search is approximate, as it is in practice: it keeps to a ball of sites. */
static void write_nearest(const void *source, int32_t point, Terms *terms) {
    const Cloud *cloud = source;
    Site site = cloud_site(cloud, point);
    Point own = cloud_point(cloud, site);
    Neighbour nearest[NEAREST + 1];
    for (int i = 0; i < NEAREST; i++)
        nearest[i] = (Neighbour){INFINITY, -1};
    for (int i = 0; i < SEARCHED * SEARCHED * SEARCHED; i++) {
        int x = i % SEARCHED - REACH, y = i / SEARCHED % SEARCHED - REACH;
        int z = i / SEARCHED / SEARCHED - REACH;
        Site near = {{site.at[0] + x, site.at[1] + y, site.at[2] + z}};
        int32_t other = x * x + y * y + z * z <= REACH * REACH + 1 ? cloud_number(cloud, near) : -1;
        if (other >= 0 && other != point)
            keep_if_near(nearest,
                         (Neighbour){squared_distance(own, cloud_point(cloud, near)), other});
    }
    for (int i = 0; i < NEAREST && nearest[i].point >= 0; i++)
        terms_add(terms, nearest[i].point, 0.5 / (1 + nearest[i].distance));
}

static void number_at_random(const Matrix *matrix, const void *source, int32_t *order) {
    order_at_random(order, matrix->rows, ~((const Cloud *)source)->seed);
}

Matrix *model_neighbours(int32_t size, uint64_t seed, GError **error) {
    Cloud cloud = cloud_new(size, 3, 1, seed);
    g_autoptr(Matrix) chosen = model_from_rows(size, size, write_nearest, &cloud, error);
    g_autoptr(Matrix) mutual = model_mirrored(chosen, 1, error);
    return model_renumbered(mutual, number_at_random, &cloud, error);
}

/* Over six decades. */
static double random_conductance(Random *random) {
    double mantissa = 1 + random_fraction(random_next(random));
    return mantissa / (double)(1 << random_below(random, 20));
}

/* A node's devices lead to nodes of its own cell, to others at any distance, and to the supply
 * rails and clock nets, which are spread through the numbering. The main supply comes last. */
static void write_devices(const void *source, int32_t node, Terms *terms) {
    enum { CELL = 24, RAILS = 255 };
    const Network *network = source;
    Random random = random_for(network, node);
    for (int32_t devices = random_pareto(&random, 1.6, 200); devices > 0; devices--) {
        int64_t other = node + INT64_C(1);
        if (chance(&random, 0.12))
            other = network->rows - 1;
        else if (chance(&random, 0.15))
            other = random_popular(network, &random, RAILS, 1) * (int64_t)network->rows / RAILS;
        else
            other += random_zipf(&random, chance(&random, 0.25) ? network->rows : CELL);
        double conductance = random_conductance(&random);
        terms_add(terms, node, conductance);
        terms_add(terms, (int32_t)(other % network->rows), -conductance);
    }
}

/* A transistor couples its nodes more strongly one way, so only the pattern is symmetric. */
Matrix *model_circuit(int32_t size, uint64_t seed, GError **error) {
    Network network = {size, size, seed};
    g_autoptr(Matrix) devices = model_from_rows(size, size, write_devices, &network, error);
    return model_mirrored(devices, 0.7, error);
}

/* Pages are sorted by address, so a site is a range of them. Ranges are halved until one stays. */
static int32_t pages_in_site(const Network *network, int32_t page) {
    int32_t pages = 1 << 15;
    while (pages > 8 && random_at(network->seed + pages, page / pages) % 6)
        pages /= 2;
    return pages;
}

/* A page links to its site's menu, to the pages after it, and to a few anywhere on its site or on
 * the web. Pages that were never fetched have no links. */
static void write_links(const void *source, int32_t page, Terms *terms) {
    const Network *network = source;
    Random random = random_for(network, page);
    if (chance(&random, 0.2))
        return;
    int32_t whole = pages_in_site(network, page), home = page - page % whole;
    int32_t pages = MIN(whole, network->rows - home);
    Random menu = {random_at(~network->seed, home), 0};
    for (int32_t links = random_pareto(&menu, 4, 300); links > 0; links--)
        terms_add(terms, home + random_zipf(&menu, pages), 1);
    for (int32_t links = random_pareto(&random, 3, 8000); links > 0; links--)
        terms_add(terms, home + (page - home + links) % pages, 1);
    for (int32_t links = random_pareto(&random, 1.5, 1000); links > 0; links--)
        if (chance(&random, 0.6))
            terms_add(terms, home + (int32_t)random_below(&random, pages), 1);
        else
            terms_add(terms, random_popular(network, &random, network->rows, 16), 1);
}

Matrix *model_web(int32_t size, uint64_t seed, GError **error) {
    return with_ones(model_from_rows(size, size, write_links, &(Network){size, size, seed}, error));
}

/* A duty is a chain of trips, each soon after the last, and most often a busy one. Duties are found
 * by a search in depth, so those of one family start with the same trips. */
static void write_duty(const void *source, int32_t duty, Terms *terms) {
    enum { FAMILY = 8, SHARED_TRIPS = 3 };
    const Network *network = source;
    Random family = {random_at(~network->seed, duty / FAMILY), 0}, own = random_for(network, duty);
    int32_t trips = 8 + (int32_t)random_below(&own, 5);
    uint64_t trip = random_below(&family, network->cols);
    for (int32_t leg = 0; leg < trips; leg++) {
        Random *random = leg < SHARED_TRIPS ? &family : &own;
        trip += 1 + random_below(random, network->cols / 16 + 1);
        uint64_t rounding = (UINT64_C(1) << random_zipf(random, 7)) - 1;
        trip = (trip | rounding) % network->cols;
        terms_add(terms, (int32_t)trip, 1);
    }
}

Matrix *model_cover(int32_t size, uint64_t seed, GError **error) {
    enum { DUTIES_A_TRIP = 256 };
    Network network = {size, (size - 1) / DUTIES_A_TRIP + 1, seed};
    g_autoptr(Matrix) duties = model_from_rows(size, network.cols, write_duty, &network, error);
    return with_ones(matrix_transposed(duties, error));
}

static void write_rated(const void *source, int32_t user, Terms *terms) {
    const Network *network = source;
    Random random = random_for(network, user);
    for (int32_t films = random_pareto(&random, 40, network->cols); films > 0; films--)
        terms_add(terms, random_popular(network, &random, network->cols, 64), 1);
}

/* From half a star to five. */
Matrix *model_ratings(int32_t size, uint64_t seed, GError **error) {
    enum { USERS_A_FILM = 5 };
    Network network = {size, (size - 1) / USERS_A_FILM + 1, seed};
    Matrix *matrix = model_from_rows(size, network.cols, write_rated, &network, error);
    for (int32_t i = 0; matrix && i < matrix->nnz; i++)
        matrix->values[i] = 0.5 * (double)(1 + random_at(seed + 1, i) % 10);
    return matrix;
}
