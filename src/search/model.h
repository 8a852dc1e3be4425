/* A Gaussian process that predicts a tuning's speed from those that have been measured.
 *
 * Two tunings are alike to the degree that each of their parameters is. A parameter's values differ
 * by the square of their distance in rank, by differing at all, and by only one being a power of
 * two. How much each of those matters for each parameter is learnt from the measurements. */
#pragma once

#include "base/base.h"

enum { MOST_MODELLED = 256 }; /* measurements */

/* A parameter's values in the config's order. Those that are no numbers are NaN. */
typedef struct {
    int count;
    const double *numbers;
} Values;

/* Tunings are rows of a value's index for each parameter. */
typedef struct Model Model;

Model *model_new(const Values *parameters, int count);
void model_free(Model *model);

/* A speed of 0 is a failure. */
void model_fit(Model *model, const int *tunings, const double *speeds, int count);

/* What the model says of some tunings. */
typedef struct Forecast Forecast;

/* There may be `assumptions` calls of the function below. It points to `tunings`. */
Forecast *forecast_new(const Model *model, const int *tunings, int count, int assumptions);
void forecast_free(Forecast *forecast);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Forecast, forecast_free)

/* How good one could well be. Only the order of these means anything. */
double forecast_promise(const Forecast *forecast, int index);

/* Takes one as measured and just as predicted, so that those like it promise less. */
void forecast_assume(Forecast *forecast, int index);
