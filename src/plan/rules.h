/* Reads `zip`, `exclude` and `sample`. */
#pragma once

#include "plan/section.h"
#include "plan/space.h"

bool rules_read(const Section *section, Sweep *sweep, GError **error);
