/* The checks of a trial's kernels, before and after they are timed. */
#pragma once

#include "worker/kernel.h"

/* Leaves the kernels prepared, and the timed data loaded. */
void checks_before_timing(Trial *trial);

/* Leaves each kernel with a recording of one call, and its time on new data. */
void checks_after_timing(Trial *trial);
