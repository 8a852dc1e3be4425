/* Downloading and compiling ahead. */
#pragma once

#include "plan/plan.h"
#include "run/progress.h"

/* Downloads those of the inputs that are not there yet, and returns how many it could not. */
size_t fetch_inputs(const GPtrArray *inputs, Progress *progress);

/* Compiles, on all cores, what the cases' built-in kernels would otherwise compile one by one. */
void prepare_built_ins(const GPtrArray *cases, bool anywhere, Progress *progress);
