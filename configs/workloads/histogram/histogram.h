/* Adds to each bin's count the keys that equal its number. */
#pragma once

#include <ksweep/kernel.h>

KSWEEP_PROBLEM({
    int64_t n;
    int32_t bins;
    const int32_t *keys;
    uint32_t *counts;
});
