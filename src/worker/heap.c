#include "worker/heap.h"

#include <errno.h>
#include <stdlib.h>

enum { GUARD_BYTES = 1024, GUARD_BYTE = 0xfe, CACHE_LINE = 64, MOST_BLOCKS = 256 };

typedef struct {
    void *_Atomic start; /* NULL where this place is free */
    size_t bytes;
    const void *owner;
} Block;

/* Few and without a lock, since a timed call of free must look through them. */
static Block blocks[MOST_BLOCKS];
static _Atomic int used;
static _Thread_local const void *watched;

void heap_watch(const void *owner) {
    watched = owner;
}

static Block *block_at(const void *start) {
    for (int i = 0, count = used; i < count; i++)
        if (blocks[i].start == start)
            return &blocks[i];
    return NULL;
}

/* `memory` has room for a guard after `bytes`. */
static void *guarded(const void *owner, void *memory, size_t bytes) {
    Block *block = block_at(NULL);
    if (!block && used < MOST_BLOCKS)
        block = &blocks[used++];
    if (!memory || !block)
        return memory;
    memset((char *)memory + bytes, GUARD_BYTE, GUARD_BYTES);
    block->bytes = bytes;
    block->owner = owner;
    block->start = memory;
    return memory;
}

static bool guard_is_intact(const Block *block) {
    const unsigned char *guard = (unsigned char *)block->start + block->bytes;
    return *guard == GUARD_BYTE && memcmp(guard, guard + 1, GUARD_BYTES - 1) == 0;
}

/* A spoilt block stays, for heap_intact to find. Returns whether the memory may be given back. */
static bool stop_watching(void *memory) {
    Block *block = memory ? block_at(memory) : NULL;
    if (block && !guard_is_intact(block))
        return false;
    if (block)
        block->start = NULL;
    return true;
}

bool heap_intact(const void *owner, GError **error) {
    for (int i = 0; i < used; i++)
        if (blocks[i].start && blocks[i].owner == owner && !guard_is_intact(&blocks[i]))
            return fail_as(error, ERROR_WRONG,
                           "it wrote past the end of %zu bytes that it had allocated",
                           blocks[i].bytes);
    return true;
}

size_t heap_forget(const void *owner) {
    static GSList *spoilt; /* the C library may not survive getting these back */
    size_t bytes = 0;
    for (int i = 0; i < used; i++)
        if (blocks[i].start && blocks[i].owner == owner) {
            bytes += blocks[i].bytes;
            if (!guard_is_intact(&blocks[i]))
                spoilt = g_slist_prepend(spoilt, blocks[i].start);
            blocks[i].start = NULL;
        }
    while (used && !blocks[used - 1].start)
        used--;
    return bytes;
}

static size_t with_guard(size_t bytes) {
    return bytes + MIN(GUARD_BYTES, SIZE_MAX - bytes);
}

static void *allocate_aligned(const void *owner, size_t alignment, size_t bytes) {
    void *memory = NULL;
    errno = posix_memalign(&memory, MAX(alignment, sizeof(void *)), with_guard(bytes));
    return guarded(owner, memory, bytes);
}

void *heap_allocate(const void *owner, size_t bytes) {
    void *memory = allocate_aligned(owner, CACHE_LINE, bytes);
    return memory ? memset(memory, 0, bytes) : NULL;
}

void heap_free(void *memory) {
    if (stop_watching(memory))
        free(memory);
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker gives these their names. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

void *__wrap_malloc(size_t bytes) {
    return watched ? guarded(watched, malloc(with_guard(bytes)), bytes) : malloc(bytes);
}

void *__wrap_calloc(size_t count, size_t size) {
    size_t bytes;
    if (!watched || __builtin_mul_overflow(count, size, &bytes))
        return calloc(count, size);
    return guarded(watched, calloc(1, with_guard(bytes)), bytes);
}

void *__wrap_realloc(void *memory, size_t bytes) {
    if (!stop_watching(memory)) {
        void *moved = malloc(bytes);
        return moved ? memcpy(moved, memory, MIN(bytes, block_at(memory)->bytes)) : NULL;
    }
    return watched ? guarded(watched, realloc(memory, with_guard(bytes)), bytes)
                   : realloc(memory, bytes);
}

void *__wrap_aligned_alloc(size_t alignment, size_t bytes) {
    return watched ? allocate_aligned(watched, alignment, bytes) : aligned_alloc(alignment, bytes);
}

int __wrap_posix_memalign(void **memory, size_t alignment, size_t bytes) {
    if (!watched)
        return posix_memalign(memory, alignment, bytes);
    *memory = allocate_aligned(watched, alignment, bytes);
    return *memory ? 0 : errno;
}

void __wrap_free(void *memory) {
    heap_free(memory);
}
/* NOLINTEND(bugprone-reserved-identifier) */
