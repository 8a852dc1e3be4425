/* The tunings of one kernel, as far as `zip`, `exclude` and `require` allow them. */
#pragma once

#include "plan/condition.h"
#include "plan/space.h"

/* With a tuning at hand, in the `choice` of the space's factors. */
typedef struct {
    Kernel *kernel;
    const Sweep *sweep;
    Space space;
    Bounds *bounds;
    Point *point; /* of the case */
} Tunings;

/* `c` may be NULL, for those that any case may have. */
Tunings tunings_of(Kernel *kernel, const Sweep *sweep, const Case *c);
void tunings_clear(Tunings *tunings);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tunings, tunings_clear)

/* Takes a value's index for each parameter, and returns whether that tuning is allowed. One that is
 * zipped follows the first of its group. */
bool tunings_choose(Tunings *tunings, const int *choice);

/* The one at hand. The kernel owns it. */
Variant *tunings_variant(Tunings *tunings);

/* Where a search starts: the first that is allowed, and that a `baseline` names if any does. NULL
 * if there is none. */
Variant *tunings_first(Tunings *tunings);

/* Makes the variants that are planned: all, a sample, or for a search the first. */
bool tunings_expand(Kernel *kernel, const Sweep *sweep, GError **error);

/* How many that would be, where that is known without it. Otherwise 0. */
double tunings_count(Kernel *kernel, const Sweep *sweep);
