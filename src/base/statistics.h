/* Medians, their intervals, and ratios of them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A value with its 95% interval. `low` and `high` are NaN where there is none. */
typedef struct {
    double value, low, high;
} Estimate;

enum { STATISTICS_BATCHES = 12 };

/* The median of samples in the order they were taken.
 *
 * Neighbouring samples are correlated, so the interval comes from the medians of up to
 * STATISTICS_BATCHES consecutive batches, by their order statistics. It assumes no distribution,
 * needs six samples, and is never narrower than `resolution`. */
Estimate estimate_median(const double *samples, size_t count, double resolution);

/* Whether the interval's half-width is at most this fraction of the value. */
static inline bool estimate_is_within(Estimate estimate, double tolerance) {
    return (estimate.high - estimate.low) / 2 <= tolerance * estimate.value;
}

/* a / b for independent estimates. */
Estimate estimate_ratio(Estimate a, Estimate b);

/* Sorts the values. */
double median_of(double *values, size_t count);
