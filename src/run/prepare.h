#pragma once

#include "base/progress.h"

/* Downloads those of the inputs that are not there. Returns how many failed. */
size_t fetch_inputs(const GPtrArray *inputs, Progress *progress);
