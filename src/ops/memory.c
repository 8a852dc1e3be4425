#include "ops/memory.h"

#include <stdlib.h>

#ifdef __linux__
#include <sys/mman.h>
#endif

enum { ALIGNMENT = 128, HUGE_PAGE = 2 << 20 };

/* The start of what calloc gave. The caller's part follows. */
struct Allocation {
    Allocation *next;
};

static void *allocate(ksweep_plan *plan, Allocation **list, uint64_t count, size_t size,
                      size_t alignment) {
    const size_t most = SIZE_MAX / 2;
    const size_t bytes = count <= most / size ? (size_t)count * size : most;
    Allocation *allocation =
        bytes < most ? calloc(1, sizeof *allocation + alignment + bytes) : NULL;
    if (!allocation) {
        lack_memory(plan->error, plan->bytes + bytes);
        plan_abandon(plan);
    }
    allocation->next = *list;
    *list = allocation;
    char *start = (char *)(allocation + 1);
    return start + (-(uintptr_t)start & (alignment - 1));
}

void *plan_keep(ksweep_plan *plan, uint64_t count, size_t size) {
    const bool is_huge = count >= HUGE_PAGE / size;
    void *memory = allocate(plan, &plan->kept, count, size, is_huge ? HUGE_PAGE : ALIGNMENT);
    const size_t bytes = (size_t)count * size;
#ifdef __linux__
    if (is_huge)
        madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    plan->bytes += bytes;
    return memory;
}

void *plan_reserve(ksweep_plan *plan, uint64_t count, size_t size) {
    return allocate(plan, &plan->kept, count, size, ALIGNMENT);
}

void *plan_scratch(ksweep_plan *plan, uint64_t count, size_t size) {
    return allocate(plan, &plan->scratch, count, size, ALIGNMENT);
}

void *plan_copy(ksweep_plan *plan, const void *array, uint64_t count, size_t size) {
    if (!array)
        return NULL;
    void *copy = plan_keep(plan, count, size);
    return memcpy(copy, array, (size_t)count * size);
}

void allocations_free(Allocation **first) {
    while (*first) {
        Allocation *allocation = *first;
        *first = allocation->next;
        free(allocation);
    }
}
