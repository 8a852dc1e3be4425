/* The plan has only the first run of a search. Its results say which others there are. */
#pragma once

#include "journal/journal.h"

/* The case with all runs that its searches have made, by the `current` results of one device model.
 * It is `c` itself where they have made none, and else `owned` gets what is to be freed. */
const PlannedCase *case_as_searched(const PlannedCase *c, GHashTable *current, GPtrArray *owned);
