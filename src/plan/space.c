#include "plan/space.h"

#include "base/random.h"
#include "base/text.h"

void rules_clear(Rules *rules) {
    g_clear_pointer(&rules->zipped, g_hash_table_unref);
    g_clear_pointer(&rules->exclusions, g_ptr_array_unref);
}

void point_add(Point *point, const char *key, const char *value, const char *alias, int index) {
    point->at[point->count].key = key;
    point->at[point->count].value = value;
    point->at[point->count].alias = alias;
    point->at[point->count++].index = index;
}

static bool excludes(GHashTable *exclusion, const Point *point) {
    guint matched = 0;
    for (size_t i = 0; i < point->count; i++) {
        const GPtrArray *patterns = g_hash_table_lookup(exclusion, point->at[i].key);
        bool any = false;
        for (guint p = 0; patterns && p < patterns->len; p++)
            any |= name_matches(patterns->pdata[p], point->at[i].value) ||
                   (point->at[i].alias && name_matches(patterns->pdata[p], point->at[i].alias));
        matched += any;
    }
    return matched == g_hash_table_size(exclusion);
}

bool rules_allow(const Rules *rules, const Point *point) {
    for (size_t i = 0; g_hash_table_size(rules->zipped) && i < point->count; i++) {
        void *group = g_hash_table_lookup(rules->zipped, point->at[i].key);
        for (size_t j = 0; group && j < i; j++)
            if (g_hash_table_lookup(rules->zipped, point->at[j].key) == group &&
                point->at[i].index != point->at[j].index)
                return false;
    }
    FOR_EACH(GHashTable, exclusion, rules->exclusions)
        if (excludes(exclusion, point))
            return false;
    return true;
}

void space_add(Space *space, const Dimension *dimension, const Rules *rules) {
    void *group = g_hash_table_lookup(rules->zipped, dimension->key);
    size_t own = space->count++, leader = 0;
    while (leader < own &&
           !(group && g_hash_table_lookup(rules->zipped, space->dimensions[leader]->key) == group))
        leader++;
    space->dimensions[own] = dimension;
    space->leader[own] = (int)leader;
    space->size *= leader == own ? dimension->values->len : 1;
}

void space_choose(const Space *space, uint64_t index, int *choice) {
    for (size_t d = space->count; d-- > 0;) {
        guint length = space->leader[d] == (int)d ? space->dimensions[d]->values->len : 1;
        choice[d] = (int)(index % length);
        index /= length;
    }
    for (size_t d = 0; d < space->count; d++)
        choice[d] = choice[space->leader[d]];
}

/* A seeded one-to-one mapping of the numbers with `bits` bits. */
static uint64_t permute(uint64_t number, unsigned bits, uint64_t seed) {
    uint64_t mask = (UINT64_C(1) << bits) - 1;
    for (uint64_t round = 0; round < 6; round++) {
        number =
            (number * (random_at(seed, 2 * round) | 1) + random_at(seed, 2 * round + 1)) & mask;
        number ^= number >> (bits / 2 + 1);
    }
    return number;
}

static int compare_indexes(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

GArray *sample_indexes(uint64_t size, int64_t most, uint64_t seed,
                       bool (*accept)(uint64_t index, void *data), void *data) {
    GArray *indexes = g_array_new(false, false, sizeof(uint64_t));
    unsigned bits = g_bit_storage(size);
    /* The limit on tries ends the search of a vast space that is all but excluded. */
    uint64_t tries = most ? MIN(UINT64_C(1) << bits, UINT64_C(4) * MOST_RUNS) : size;
    for (uint64_t i = 0; i < tries && (!most || indexes->len < most); i++) {
        uint64_t index = most ? permute(i, bits, seed) : i;
        if (index < size && (!accept || accept(index, data)))
            g_array_append_val(indexes, index);
    }
    g_array_sort(indexes, compare_indexes);
    return indexes;
}
