/* Reads a kernel's `tune`. */
#pragma once

#include "plan/config.h"
#include "plan/plan.h"

/* A built-in kernel takes those of the parameters that it has. `tune` may be NULL. */
bool tune_read(const Setting *tune, Kernel *kernel, GError **error);
