#include "run/pace.h"

#include <math.h>

/* Starting a worker, opening its device, importing PyTorch and measuring the ceilings. */
static const double LONGEST_START = 3;

/* What is assumed at first counts for as much as one or two small runs. */
Pace pace_new(void) {
    const Effort assumed = {.sampling = 0.1, .handling = 0.03};
    const double usual_handling_factor = 4;
    return (Pace){assumed, {assumed.sampling, usual_handling_factor * assumed.handling}};
}

static Effort corrected(const Pace *pace, Effort effort) {
    return (Effort){effort.sampling * pace->spent.sampling / pace->estimated.sampling,
                    effort.handling * pace->spent.handling / pace->estimated.handling};
}

double pace_seconds(const Pace *pace, Effort effort) {
    const Effort expected = corrected(pace, effort);
    return expected.sampling + expected.handling;
}

/* The seconds are shared between the two parts as they were expected to be. */
void pace_learn(Pace *pace, Effort effort, double seconds, bool starts_up) {
    const Effort expected = corrected(pace, effort);
    const double expected_seconds = expected.sampling + expected.handling;
    if (expected_seconds <= 0)
        return;
    if (starts_up && seconds > expected_seconds)
        seconds = fmax(expected_seconds, seconds - LONGEST_START);
    pace->spent.sampling += seconds * expected.sampling / expected_seconds;
    pace->spent.handling += seconds * expected.handling / expected_seconds;
    pace->estimated.sampling += effort.sampling;
    pace->estimated.handling += effort.handling;
}
