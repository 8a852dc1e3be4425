/* The product of some dimensions, narrowed by a sweep's `zip`, `exclude` and `sample`. */
#pragma once

#include "plan/plan.h"

typedef struct {
    GHashTable *zipped;      /* key -> the number of its group, from 1 */
    GPtrArray *exclusions;   /* each maps keys to arrays of patterns */
    bool crossing;           /* some rule names both an axis and a kernel or parameter */
    int64_t inputs, tunings; /* how many to sample; 0 for all */
    uint64_t seed;
} Rules;

void rules_clear(Rules *rules);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rules, rules_clear)

/* Some coordinates of a run. Keys are interned. */
typedef struct {
    struct {
        const char *key, *value;
        const char *alias; /* another name for the value, or NULL */
        int index;
    } at[MOST_AXES + MOST_PARAMETERS + 1];
    size_t count;
} Point;

void point_add(Point *point, const char *key, const char *value, const char *alias, int index);

/* False if coordinates that are zipped disagree, or all the keys of an exclusion match. */
bool rules_allow(const Rules *rules, const Point *point);

typedef struct {
    const Dimension *dimensions[MOST_PARAMETERS];
    int leader[MOST_PARAMETERS]; /* the first dimension that each is zipped with */
    size_t count;
    double size;
} Space;

/* A space starts as {.size = 1}. */
void space_add(Space *space, const Dimension *dimension, const Rules *rules);

/* The choice of a value in each dimension. The last varies fastest. */
void space_choose(const Space *space, uint64_t index, int *choice);

/* The ascending indexes below `size` that `accept` takes, or a seeded random `most` of them. */
GArray *sample_indexes(uint64_t size, int64_t most, uint64_t seed,
                       bool (*accept)(uint64_t index, void *data), void *data);
