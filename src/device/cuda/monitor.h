/* What NVML knows about a GPU. Without NVML there are no disturbances, and no energy. */
#pragma once

#include "base/base.h"

/* Adds the driver's version to a device's description. */
void monitor_describe(json_t *description);

/* NVML numbers GPUs in its own way, so they are found by UUID. */
void monitor_open(const char *uuid);

unsigned monitor_disturbances(void);
double monitor_joules(void);
