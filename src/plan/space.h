/* The product of some dimensions, narrowed by a sweep's `zip`, `exclude` and `sample`. */
#pragma once

#include "plan/plan.h"

typedef struct Rules {
    Digest written;          /* of the config's `zip` and `exclude` */
    GHashTable *zipped;      /* key -> the number of its group, from 1 */
    GPtrArray *exclusions;   /* each maps keys to arrays of patterns */
    bool crossing;           /* some rule names both an axis and a kernel or parameter */
    int64_t inputs, tunings; /* how many to sample; 0 for all */
    uint64_t seed;
} Rules;

void rules_free(Rules *rules);

/* One coordinate of a run. Keys are interned. */
typedef struct {
    const char *key, *value;
    const char *alias; /* another name for the value, or NULL */
    int index;
} Coordinate;

/* A GArray of those. */
typedef GArray Point;

Point *point_new(void);
void point_add(Point *point, const char *key, const char *value, const char *alias, int index);

/* False if coordinates that are zipped disagree, or all the keys of an exclusion match. */
bool rules_allow(const Rules *rules, const Point *point);

typedef struct {
    const Dimension *dimension;
    size_t leader; /* the first factor that it is zipped with */
    int choice;    /* of a value, after space_choose */
} Factor;

typedef struct {
    Factor *factors;
    size_t count;
    double size;
} Space;

#define EMPTY_SPACE ((Space){.size = 1})
void space_clear(Space *space);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Space, space_clear)

void space_add(Space *space, const Dimension *dimension, const Rules *rules);

/* Sets each factor's choice. The last varies fastest. */
void space_choose(Space *space, uint64_t index);

/* The ascending indexes below `size` that `accept` takes, or a seeded random `most` of them. */
GArray *sample_indexes(uint64_t size, int64_t most, uint64_t seed,
                       bool (*accept)(uint64_t index, void *data), void *data);
