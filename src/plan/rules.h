/* Reads `zip`, `exclude` and `sample`. */
#pragma once

#include "plan/section.h"
#include "plan/space.h"

bool rules_read(const Section *section, const Sweep *sweep, Rules *rules, GError **error);
