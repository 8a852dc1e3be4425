/* What the device can do at best, and what a reader must know to hold a time against that. */
#pragma once

#include "worker/setup.h"

/* Sets the group's bandwidth and peak. One that cannot be measured, for lack of memory, stays NaN.
 */
void ceilings_measure(Setup *setup, const Job *job, Group *group);

/* Flags the case, and each result that is beyond a ceiling. */
void ceilings_flag(Setup *setup, const Job *job, unsigned disturbances, Group *group);
