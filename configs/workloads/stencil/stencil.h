/* One step of heat on a square grid. The border keeps its values. */
#pragma once

#include <ksweep/kernel.h>

KSWEEP_PROBLEM({
    int64_t side;
    double rate;
    const ksweep_value *before;
    ksweep_value *after;
});
