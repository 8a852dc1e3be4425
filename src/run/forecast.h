/* What a task's runs are estimated to take, and how long it still needs at its device's pace. */
#pragma once

#include "run/pace.h"
#include "run/task.h"

/* `loads` says that the worker does not hold the task's input yet. */
Effort forecast_effort(const Task *task, const Selection *selection, bool loads);

/* With its winners, and the runs that its searches have still to choose. Runs that are past the
 * cutoff take no time. */
double forecast_seconds_left(const Task *task, bool loads);
