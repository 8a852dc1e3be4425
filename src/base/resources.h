/* The processors and memory that this process may use, and large blocks of that memory. */
#pragma once

#include "base/base.h"

/* Logical processors in the affinity mask, or the cgroup's quota or Slurm job's share where that is
 * less. */
int usable_processors(void);

/* For tests that run side by side and look at no time: threads are not pinned, and no ceilings are
 * measured. */
bool timing_is_rough(void);

/* Whether a job has a number of the node's processors, but no particular ones. */
bool processors_unconfined(void);

/* Bytes that can still be had, within the cgroup's and the address-space limit. */
size_t available_memory(void);

/* Fails with ERROR_MEMORY, naming the size, where that much more would not fit. */
bool memory_suffices(size_t bytes, GError **error);

/* Zeroed pages, huge where possible, that take no memory until they are touched. */
void *pages_allocate(size_t bytes, GError **error);
void pages_free(void *pages);

void pages_protect(void *pages, bool read_only);

#define auto_pages __attribute__((cleanup(pages_free_at)))
static inline void pages_free_at(void *variable) {
    pages_free(*(void **)variable);
}
