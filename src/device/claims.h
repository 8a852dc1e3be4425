/* Keeps the workers of one user on one host off each other's processors, with a lock for each. */
#pragma once

#include "base/base.h"

/* Takes `wanted` of the processors with these numbers, the first that are free, and sets `taken`
 * for them. Where too few are free it waits its turn, and after a minute returns false. */
bool claims_take(const unsigned *numbers, int count, int wanted, bool *taken);

/* A process that ends has done that too. */
void claims_release(void);
