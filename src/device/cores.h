/* The processor's cores, as far as this process may use them. */
#pragma once

#include "base/base.h"

/* What `threads = "all"` means: one thread a physical core, and on a hybrid processor a fast one.
 */
int cores_count(void);

/* Whether so many threads would run on both kinds of a hybrid processor's cores. */
bool cores_are_mixed(int threads);

/* Makes the first cores ones that no other worker is using, until they are released. Returns false
 * if it has waited for them in vain. */
bool cores_reserve(int threads);
void cores_release(void);

/* Grows by the time for which other processes run on the cores of cores_pin. */
double cores_foreign_seconds(void);

/* The model, features and caches. */
json_t *cores_describe(void);

/* Makes OpenMP's team `threads` strong and pins it to the first cores, one a core while they last.
 * The calling thread may use them all, so that threads which a library starts can too. Returns the
 * bytes of cache that those cores have. */
double cores_pin(int threads);

/* Idle threads spin for a while, which would slow those of another pool. So where the process has
 * threads beside OpenMP's team, this waits until all sleep, for a second at most. Returns whether
 * they do. */
bool cores_quieten(void);

/* The time that all of this process's threads have run for. */
double cores_busy_seconds(void);

/* The same, of those that have bound themselves to none of the cores of cores_pin. */
double cores_stray_seconds(void);

/* Of one data cache at level 1, 2 or 3. */
int64_t cores_cache_bytes(int level);
