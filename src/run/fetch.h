#pragma once

#include "plan/plan.h"
#include "run/progress.h"

/* Downloads those of the inputs that are not there yet, and returns how many it could not. */
size_t fetch_inputs(const GPtrArray *inputs, Progress *progress);
