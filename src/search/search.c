/* After a few random tunings, each round fits the model and takes the candidates that promise most.
 * A space may be too large to go through, so the candidates are some random tunings, and those that
 * differ little from the best so far or from the most promising. */
#include "search/search.h"

#include "base/permute.h"

#include <math.h>
#include <stdlib.h>

enum { POOL = 20000, MOST_TRIES = 1 << 22, MOST_NEIGHBOURS = 32 /* along one parameter */ };
enum { RANDOM_START = 8, RANDOM_CANDIDATES = 500 };
enum { BEST_PARENTS = 5, PROMISING_PARENTS = 4, CLIMBS = 2 };

struct Search {
    SearchSpace space;
    size_t bytes; /* of a tuning */
    Random random;
    Model *model;
    GArray *pool;      /* allowed tunings, in random order; all of a small space's */
    GArray *tunings;   /* that it has been told of or has proposed */
    GArray *speeds;    /* of those */
    GHashTable *known; /* their places, from 1 */
};

static int *tuning_at(const GArray *tunings, size_t index) {
    return (int *)(tunings->data + index * g_array_get_element_size((GArray *)tunings));
}

static GHashTable *new_set(void) {
    return g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
}

static guint place_of(const Search *search, const int *tuning) {
    g_autoptr(GBytes) key = g_bytes_new_static(tuning, search->bytes);
    return GPOINTER_TO_UINT(g_hash_table_lookup(search->known, key));
}

bool search_knows(const Search *search, const int *tuning) {
    return place_of(search, tuning) != 0;
}

void search_tell(Search *search, const int *tuning, double speed) {
    guint place = place_of(search, tuning);
    if (place) {
        g_array_index(search->speeds, double, place - 1) = speed;
        return;
    }
    g_array_append_vals(search->tunings, tuning, 1);
    g_array_append_val(search->speeds, speed);
    g_hash_table_insert(search->known, g_bytes_new(tuning, search->bytes),
                        GUINT_TO_POINTER(search->tunings->len));
}

static void add_to_pool(Search *search, const int *tuning) {
    if (search->space.allows(tuning, search->space.data))
        g_array_append_vals(search->pool, tuning, 1);
}

/* Goes through all of its `size` tunings, in a random order. */
static void fill_pool_of_small_space(Search *search, uint64_t size, uint64_t order) {
    const SearchSpace *space = &search->space;
    const unsigned bits = g_bit_storage(size);
    g_autofree int *tuning = g_malloc(search->bytes);
    for (uint64_t step = 0; step < UINT64_C(1) << bits && search->pool->len < POOL; step++) {
        uint64_t index = random_permute(step, bits, order);
        if (index >= size)
            continue;
        for (int p = 0; p < space->count; p++) {
            const uint64_t values = space->parameters[p].count;
            tuning[p] = (int)(index % values);
            index /= values;
        }
        add_to_pool(search, tuning);
    }
}

static void fill_pool_by_drawing(Search *search) {
    const SearchSpace *space = &search->space;
    g_autofree int *tuning = g_malloc(search->bytes);
    for (int try = 0; try < MOST_TRIES && search->pool->len < POOL; try++) {
        for (int p = 0; p < space->count; p++)
            tuning[p] = (int)random_below(&search->random, space->parameters[p].count);
        add_to_pool(search, tuning);
    }
}

static void fill_pool(Search *search) {
    const uint64_t order = random_next(&search->random);
    double size = 1;
    for (int p = 0; p < search->space.count; p++)
        size *= search->space.parameters[p].count;
    if (size <= MOST_TRIES)
        fill_pool_of_small_space(search, (uint64_t)size, order);
    else
        fill_pool_by_drawing(search);
}

Search *search_new(const SearchSpace *space, uint64_t seed) {
    Search *search = g_new(Search, 1);
    const size_t bytes = space->count * sizeof(int);
    *search = (Search){.space = *space,
                       .bytes = bytes,
                       .random = {seed},
                       .model = model_new(space->parameters, space->count),
                       .pool = g_array_new(false, false, bytes),
                       .tunings = g_array_new(false, false, bytes),
                       .speeds = g_array_new(false, false, sizeof(double)),
                       .known = new_set()};
    fill_pool(search);
    return search;
}

void search_free(Search *search) {
    model_free(search->model);
    g_array_unref(search->pool);
    g_array_unref(search->tunings);
    g_array_unref(search->speeds);
    g_hash_table_unref(search->known);
    g_free(search);
}

typedef struct {
    double value;
    guint index;
} Ranked;

static int highest_first(const void *a, const void *b) {
    const Ranked *x = a, *y = b;
    return (x->value < y->value) - (x->value > y->value);
}

/* Those that have been measured, the fastest first. */
static GArray *rank_measured(const Search *search) {
    GArray *ranked = g_array_new(false, false, sizeof(Ranked));
    for (guint i = 0; i < search->speeds->len; i++) {
        const Ranked one = {g_array_index(search->speeds, double, i), i};
        if (!isnan(one.value))
            g_array_append_val(ranked, one);
    }
    g_array_sort(ranked, highest_first);
    return ranked;
}

/* Of more than the model takes, it gets the faster half and an even spread of the others. */
static void fit(Search *search, const GArray *ranked) {
    const int count = (int)MIN(ranked->len, MOST_MODELLED), half = count / 2;
    g_autoptr(GArray) tunings = g_array_new(false, false, search->bytes);
    double speeds[MOST_MODELLED];
    for (int i = 0; i < count; i++) {
        size_t place = i;
        if (i >= half)
            place = half + (size_t)(i - half) * (ranked->len - half) / (count - half);
        const Ranked *one = &g_array_index(ranked, Ranked, place);
        g_array_append_vals(tunings, tuning_at(search->tunings, one->index), 1);
        speeds[i] = one->value;
    }
    model_fit(search->model, (int *)tunings->data, speeds, count);
}

typedef struct {
    GArray *tunings;
    GHashTable *seen;
} Candidates;

static void consider(const Search *search, Candidates *candidates, const int *tuning) {
    if (g_hash_table_add(candidates->seen, g_bytes_new(tuning, search->bytes)) &&
        !search_knows(search, tuning) && search->space.allows(tuning, search->space.data))
        g_array_append_vals(candidates->tunings, tuning, 1);
}

/* Those that differ in one parameter, and as many that differ in two, since a requirement may allow
 * neither change alone. */
static void consider_neighbours(Search *search, Candidates *candidates, const int *parent) {
    const SearchSpace *space = &search->space;
    g_autofree int *origin = g_memdup2(parent, search->bytes);
    g_autofree int *tuning = g_malloc(search->bytes);
    for (int p = 0; p < space->count; p++) {
        const int count = space->parameters[p].count, tried = MIN(count, MOST_NEIGHBOURS);
        const int first = CLAMP(origin[p] - tried / 2, 0, count - tried);
        for (int value = first; value < first + tried; value++) {
            memcpy(tuning, origin, search->bytes);
            tuning[p] = value;
            consider(search, candidates, tuning);
            const uint64_t other = random_below(&search->random, space->count);
            tuning[other] = (int)random_below(&search->random, space->parameters[other].count);
            consider(search, candidates, tuning);
        }
    }
}

static void consider_random(Search *search, Candidates *candidates, guint wanted) {
    const guint size = search->pool->len;
    if (!size)
        return;
    const guint start = random_below(&search->random, size);
    const guint end = candidates->tunings->len + wanted;
    for (guint i = 0; i < size && candidates->tunings->len < end; i++)
        consider(search, candidates, tuning_at(search->pool, (start + i) % size));
}

/* Adds the neighbours of the most promising, from `first` on. */
static void climb(Search *search, Candidates *candidates, guint first) {
    const guint count = candidates->tunings->len - first;
    if (!count)
        return;
    g_autoptr(Forecast) forecast =
        forecast_new(search->model, tuning_at(candidates->tunings, first), (int)count, 0);
    g_autoptr(GArray) ranked = g_array_new(false, false, sizeof(Ranked));
    for (guint i = 0; i < count; i++)
        g_array_append_vals(ranked, &(Ranked){forecast_promise(forecast, (int)i), first + i}, 1);
    g_array_sort(ranked, highest_first);
    for (guint i = 0; i < MIN(count, (guint)PROMISING_PARENTS); i++)
        consider_neighbours(search, candidates,
                            tuning_at(candidates->tunings, g_array_index(ranked, Ranked, i).index));
}

/* The first `pending` of the tunings are being measured already. */
static int take_most_promising(Search *search, const GArray *tunings, int pending, int wanted,
                               int *chosen) {
    g_autoptr(Forecast) forecast =
        forecast_new(search->model, (int *)tunings->data, (int)tunings->len, pending + wanted);
    g_autofree bool *taken = g_new0(bool, tunings->len);
    for (int i = 0; i < pending; i++)
        forecast_assume(forecast, i);
    int count = MIN(wanted, (int)tunings->len - pending);
    for (int n = 0; n < count; n++) {
        int best = -1;
        for (int i = pending; i < (int)tunings->len; i++)
            if (!taken[i] &&
                (best < 0 || forecast_promise(forecast, i) > forecast_promise(forecast, best)))
                best = i;
        taken[best] = true;
        forecast_assume(forecast, best);
        memcpy(chosen + (size_t)n * search->space.count, tuning_at(tunings, best), search->bytes);
    }
    return count;
}

static int propose_by_model(Search *search, const GArray *ranked, Candidates *candidates,
                            int wanted, int *chosen) {
    fit(search, ranked);
    for (guint i = 0; i < search->tunings->len; i++)
        if (isnan(g_array_index(search->speeds, double, i)))
            g_array_append_vals(candidates->tunings, tuning_at(search->tunings, i), 1);
    const guint pending = candidates->tunings->len;
    consider_random(search, candidates, RANDOM_CANDIDATES);
    for (guint i = 0; i < MIN(ranked->len, (guint)BEST_PARENTS); i++)
        consider_neighbours(search, candidates,
                            tuning_at(search->tunings, g_array_index(ranked, Ranked, i).index));
    for (guint round = 0, first = pending; round < (guint)CLIMBS; round++) {
        guint end = candidates->tunings->len;
        climb(search, candidates, first);
        first = end;
    }
    if (candidates->tunings->len == pending)
        return 0;
    return take_most_promising(search, candidates->tunings, (int)pending, wanted, chosen);
}

int search_propose(Search *search, int wanted, int *tunings) {
    g_autoptr(GArray) ranked = rank_measured(search);
    g_autoptr(GArray) found = g_array_new(false, false, search->bytes);
    g_autoptr(GHashTable) seen = new_set();
    Candidates candidates = {found, seen};
    if (ranked->len < (guint)RANDOM_START)
        consider_random(search, &candidates, wanted);
    int count = (int)found->len;
    if (count)
        memcpy(tunings, found->data, count * search->bytes);
    else if (ranked->len)
        count = propose_by_model(search, ranked, &candidates, wanted, tunings);
    for (int i = 0; i < count; i++)
        search_tell(search, tunings + (size_t)i * search->space.count, NAN);
    return count;
}
