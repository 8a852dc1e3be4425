/* Guards after the host memory that a kernel allocates while it prepares. Without them, a write
 * past its end could spoil the worker, and another kernel get the blame.
 *
 * A user's kernel is linked so that its calls of malloc and the like come here. Outside its prepare
 * step they go straight on to the C library. `owner` is any address that stands for the kernel. */
#pragma once

#include "base/base.h"

/* This thread's allocations are the owner's from here on; for NULL, nobody's. */
void heap_watch(const void *owner);

/* Zeroed, and aligned to a cache line. NULL where there is no room. */
void *heap_allocate(const void *owner, size_t bytes);
void heap_free(void *memory);

/* Fails with ERROR_WRONG. */
bool heap_intact(const void *owner, GError **error);

/* Stops watching what the owner has not freed, and returns its bytes. */
size_t heap_forget(const void *owner);
