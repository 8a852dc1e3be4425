/* Host memory that belongs to a plan. It starts as zeros, and is aligned to 128 bytes. Where there
 * is too little, the plan is given up, so ask outside parallel regions. */
#pragma once

#include "ops/plan.h"

#define plan_keep INNER(plan_keep)
#define plan_reserve INNER(plan_reserve)
#define plan_scratch INNER(plan_scratch)
#define plan_copy INNER(plan_copy)
#define allocations_free INNER(allocations_free)

/* It lasts as long as the plan, and counts in its bytes. */
void *plan_keep(ksweep_plan *plan, uint64_t count, size_t size);

/* The same for an array that stays mostly untouched, and so does not count. */
void *plan_reserve(ksweep_plan *plan, uint64_t count, size_t size);

/* It lasts until the plan is made. What is never touched costs nothing. */
void *plan_scratch(ksweep_plan *plan, uint64_t count, size_t size);

/* A kept copy, or NULL for NULL. */
void *plan_copy(ksweep_plan *plan, const void *array, uint64_t count, size_t size);

void allocations_free(Allocation **first);

#define KEEP(plan, Type, count) ((Type *)plan_keep(plan, (uint64_t)(count), sizeof(Type)))
#define SCRATCH(plan, Type, count) ((Type *)plan_scratch(plan, (uint64_t)(count), sizeof(Type)))

/* Points `array` at a kept copy of its first `count` elements. */
#define KEEP_COPY(plan, array, count) \
    ((array) = plan_copy(plan, array, (uint64_t)(count), sizeof *(array)))
