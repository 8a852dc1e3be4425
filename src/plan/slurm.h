/* Reads the `slurm` group. */
#pragma once

#include "plan/config.h"
#include "plan/plan.h"

/* `group` may be NULL. */
bool slurm_read(const Setting *group, Slurm *slurm, GError **error);
