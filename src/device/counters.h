/* The CPU's hardware counters, by perf's names. */
#pragma once

#include "device/device.h"

bool counter_check(const char *name, GError **error);

/* Its name with _ for each -. Interned. */
const char *counter_column(const char *name);

bool counters_count_on_cpu(const Counting *counting, GError **error);
