/* Hardware counters by name: perf's on the CPU, and CUPTI's on a GPU. */
#pragma once

#include "device/device.h"

/* Such as dram__bytes_read.sum. */
static inline bool counter_is_for_gpu(const char *name) {
    return strstr(name, "__") != NULL;
}

/* Those of a GPU are known only there. */
bool counter_check(const char *name, GError **error);

/* Its name with _ for each . and -. Interned. */
const char *counter_column(const char *name);

bool counters_count_on_cpu(const Counting *counting, GError **error);
