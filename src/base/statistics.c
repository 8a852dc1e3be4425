#include "base/statistics.h"

#include "base/base.h"

#include <math.h>
#include <stdlib.h>

static int compare_values(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

double median_of(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare_values);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/* How many of `count` sorted values lie outside the 95% interval of the median at each end: the
 * largest k with P(Binomial(count, 1/2) <= k) <= 2.5%. Negative where there is no interval. */
static int outside_interval(size_t count) {
    double term = ldexp(1, -(int)count), tail = term;
    int k = -1;
    while (tail <= 0.025) {
        k++;
        term *= (double)(count - k) / (k + 1);
        tail += term;
    }
    return k;
}

/* A coarse clock rounds each sample up or down by chance, which a mean undoes and a median does
 * not.
 */
static double mean_around(double median, const double *samples, size_t count, double resolution) {
    double sum = 0, near = 0;
    for (size_t i = 0; i < count; i++)
        if (fabs(samples[i] - median) < 1.5 * resolution) {
            sum += samples[i];
            near++;
        }
    return near > 0 ? sum / near : median;
}

Estimate estimate_median(const double *samples, size_t count, double resolution) {
    double *copy = g_memdup2(samples, count * sizeof *samples);
    double medians[STATISTICS_BATCHES];
    size_t batches = MIN(count, STATISTICS_BATCHES);
    for (size_t b = 0; b < batches; b++) {
        size_t first = b * count / batches, end = (b + 1) * count / batches;
        medians[b] = median_of(copy + first, end - first);
    }
    Estimate estimate = {median_of(copy, count), NAN, NAN};
    g_free(copy);
    if (resolution > 0.02 * estimate.value)
        estimate.value = mean_around(estimate.value, samples, count, resolution);

    int outside = outside_interval(batches);
    if (outside >= 0) {
        qsort(medians, batches, sizeof *medians, compare_values);
        double margin = fmin(resolution, estimate.value) / 2;
        estimate.low = fmin(medians[outside], estimate.value - margin);
        estimate.high = fmax(medians[batches - 1 - outside], estimate.value + margin);
    }
    return estimate;
}

Estimate estimate_ratio(Estimate a, Estimate b) {
    const double ratio = a.value / b.value;
    /* On a logarithmic scale, independent errors add as squares do. */
    const double below = hypot(log(a.value / a.low), log(b.high / b.value));
    const double above = hypot(log(a.high / a.value), log(b.value / b.low));
    return (Estimate){ratio, ratio / exp(below), ratio * exp(above)};
}
