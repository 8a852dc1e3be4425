/* What the planner must know of a kernel in Python, without running it. */
#pragma once

#include "plan/config.h"
#include "plan/plan.h"

/* The keys that only its entry may have. Ends at NULL. */
extern const char *const python_keys[];

/* The kinds of device that it runs on: the entry's `device`, or else what its imports suggest.
 * `entry` may be NULL. */
GPtrArray *python_devices(const Setting *entry, const char *folder, const char *source,
                          GError **error);

/* Reads the entry's other keys into the kernel's words. */
bool python_read_options(const Setting *entry, const Sweep *sweep, Kernel *kernel, GError **error);
