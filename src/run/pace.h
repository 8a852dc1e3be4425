/* How the plan's estimates have held on one device model, and so what the rest will take. */
#pragma once

#include "base/base.h"

/* Estimated seconds, in two parts that turn out wrong by different factors. Small cases are nearly
 * all of the first, and so say little about large ones. */
typedef struct {
    double sampling; /* which `measure` bounds, whatever the size */
    double handling; /* loading, preparing and checking, which grow with it */
} Effort;

typedef struct {
    Effort estimated, spent; /* on all that has been done */
} Pace;

Pace pace_new(void);

double pace_seconds(const Pace *pace, Effort effort);

/* `starts_up` says that the seconds include a device's start, which will not come again. */
void pace_learn(Pace *pace, Effort effort, double seconds, bool starts_up);
