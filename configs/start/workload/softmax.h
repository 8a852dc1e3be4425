/* What the workload and its kernels share: y = softmax(x), row by row. */
#pragma once

#include <ksweep/kernel.h>

/* ksweep_value is the case's precision: float or double. */
KSWEEP_PROBLEM({
    int64_t rows, cols;
    const ksweep_value *x;
    ksweep_value *y;
});
