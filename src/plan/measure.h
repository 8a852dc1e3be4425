/* Reads `measure` and `energy`. */
#pragma once

#include "plan/plan.h"
#include "plan/section.h"

extern const char *const measure_keys[]; /* ends at NULL */

bool measure_read(const Section *section, Sweep *sweep, GError **error);

/* Fails where a key of `measure` stands outside it, in a group that takes only `keys`. */
bool measure_check_misplaced(const Setting *group, const GPtrArray *keys, GError **error);
