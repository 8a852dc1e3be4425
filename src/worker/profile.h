/* Why a kernel is as fast as it is. These passes come after all timing, and decide no verdict. */
#pragma once

#include "worker/kernel.h"

/* Gives each run's result the resources of its GPU kernel, and the counters that were asked for. */
void profile_kernels(Trial *trial);
