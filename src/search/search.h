/* Chooses which tunings to measure next, from how the earlier ones did. It knows nothing of
 * kernels: a tuning is a value's index for each parameter. */
#pragma once

#include "search/model.h"

typedef struct {
    const Values *parameters;
    int count;
    bool (*allows)(const int *tuning, void *data);
    void *data;
} SearchSpace;

typedef struct Search Search;

Search *search_new(const SearchSpace *space, uint64_t seed);
void search_free(Search *search);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Search, search_free)

/* A speed is in any unit; 0 for a failure, and NaN for a tuning that is still being measured. One
 * may be told again. */
void search_tell(Search *search, const int *tuning, double speed);

bool search_knows(const Search *search, const int *tuning);

/* Writes up to `wanted` new tunings, which then count as being measured, and returns their number.
 * That is 0 once all have been tried. */
int search_propose(Search *search, int wanted, int *tunings);
