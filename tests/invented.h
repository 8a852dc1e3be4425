/* Result folders with chosen numbers in them, for tests of the report. */
#pragma once

#include "base/base.h"

/* Seconds for a run, by the index of its case in the plan and its own in the case. NaN makes it
 * wrong, and 0 leaves it to do. */
typedef double Invent(size_t c, size_t run);

/* Writes the journal that running `config` could have given. Intervals are 1% either way. */
void invent_results(const char *config, const char *folder, const char *model, Invent *seconds);
