/* What NVML knows about a GPU. Without it, or under MIG, disturbances are unknown, and so is
 * energy. */
#pragma once

#include "base/base.h"

/* Adds the driver's version to a device's description. */
void monitor_describe(json_t *description);

/* NVML numbers GPUs in its own way, so they are found by UUID. */
void monitor_open(const char *uuid, bool under_mps);

unsigned monitor_disturbances(void);
double monitor_joules(void);
