#include "plan/space.h"

#include "base/permute.h"
#include "base/text.h"

void rules_free(Rules *rules) {
    g_hash_table_unref(rules->zipped);
    g_ptr_array_unref(rules->exclusions);
    g_free(rules);
}

Point *point_new(void) {
    return g_array_new(false, false, sizeof(Coordinate));
}

void point_add(Point *point, const char *key, const char *value, const char *alias, int index) {
    Coordinate coordinate = {key, value, alias, index};
    g_array_append_val(point, coordinate);
}

static bool matches_any(const GPtrArray *patterns, const Coordinate *coordinate) {
    FOR_EACH(const char, pattern, patterns)
        if (name_matches(pattern, coordinate->value) ||
            (coordinate->alias && name_matches(pattern, coordinate->alias)))
            return true;
    return false;
}

static bool excludes(GHashTable *exclusion, const Point *point) {
    guint matched = 0;
    for (guint i = 0; i < point->len; i++) {
        const Coordinate *coordinate = &g_array_index(point, Coordinate, i);
        const GPtrArray *patterns = g_hash_table_lookup(exclusion, coordinate->key);
        matched += patterns && matches_any(patterns, coordinate);
    }
    return matched == g_hash_table_size(exclusion);
}

static bool are_zipped(const Rules *rules, const char *key, const char *other) {
    void *group = g_hash_table_lookup(rules->zipped, key);
    return group && g_hash_table_lookup(rules->zipped, other) == group;
}

bool rules_allow(const Rules *rules, const Point *point) {
    const Coordinate *at = (const Coordinate *)point->data;
    for (guint i = 0; g_hash_table_size(rules->zipped) && i < point->len; i++)
        for (guint j = 0; j < i; j++)
            if (at[i].index != at[j].index && are_zipped(rules, at[i].key, at[j].key))
                return false;
    FOR_EACH(GHashTable, exclusion, rules->exclusions)
        if (excludes(exclusion, point))
            return false;
    return true;
}

void space_clear(Space *space) {
    g_free(space->factors);
    *space = EMPTY_SPACE;
}

void space_add(Space *space, const Dimension *dimension, const Rules *rules) {
    size_t own = space->count++, leader = 0;
    space->factors = g_renew(Factor, space->factors, space->count);
    while (leader < own &&
           !are_zipped(rules, dimension->key, space->factors[leader].dimension->key))
        leader++;
    space->factors[own] = (Factor){dimension, leader};
    if (leader == own)
        space->size *= dimension->values->len;
}

void space_choose(Space *space, uint64_t index) {
    for (size_t d = space->count; d-- > 0;) {
        Factor *factor = &space->factors[d];
        guint length = factor->leader == d ? factor->dimension->values->len : 1;
        factor->choice = (int)(index % length);
        index /= length;
    }
    for (size_t d = 0; d < space->count; d++)
        space->factors[d].choice = space->factors[space->factors[d].leader].choice;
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
        uint64_t index = most ? random_permute(i, bits, seed) : i;
        if (index < size && (!accept || accept(index, data)))
            g_array_append_val(indexes, index);
    }
    g_array_sort(indexes, compare_indexes);
    return indexes;
}
