#pragma once

#include <ksweep/kernel.h>
#include <stdbool.h>

/* Of one data cache at level 1, 2 or 3. */
static inline int64_t cache_bytes(int level) {
    return ksweep_cache_bytes(level);
}
