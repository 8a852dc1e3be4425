/* Geometric means, which is how ratios such as speed-ups are averaged. */
#pragma once

#include <math.h>
#include <stddef.h>

typedef struct {
    double logs;
    size_t count;
} GeometricMean;

static inline void mean_add(GeometricMean *mean, double ratio) {
    mean->logs += log(ratio);
    mean->count++;
}

/* NaN where there is nothing to average. */
static inline double mean_value(GeometricMean mean) {
    return mean.count ? exp(mean.logs / (double)mean.count) : NAN;
}
