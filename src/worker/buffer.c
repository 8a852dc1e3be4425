#include "worker/buffer.h"

#include "base/resources.h"
#include "device/checksum.h"

#include <stdlib.h>

enum { GUARD_BYTES = 4096, PAGE = 4096, HUGE_PAGE = 2 << 20 };

static size_t whole_words(size_t bytes) {
    return bytes + -bytes % sizeof(uint32_t);
}

/* From where a memory checker sees its true ends. */
static char *allocate_bare(const Backend *backend, size_t bytes, GError **error) {
    void *memory = NULL;
    bytes = MAX(whole_words(bytes), sizeof(uint32_t));
    if (!backend->host_memory)
        return backend->allocate(bytes, error);
    if (memory_suffices(bytes, error) && posix_memalign(&memory, PAGE, bytes) != 0)
        error_set(error, ERROR_MEMORY, "needs %zu bytes more of memory", bytes);
    return memory;
}

Buffer *buffer_new(const Backend *backend, const char *name, size_t bytes, size_t offset,
                   bool guards, GError **error) {
    Buffer buffer = {name, .bytes = MIN(bytes, SIZE_MAX / 2),
                     .guard_bytes = guards ? GUARD_BYTES : 0};
    size_t alignment = bytes >= HUGE_PAGE ? HUGE_PAGE : PAGE;
    if (guards)
        buffer.base = backend->allocate(
            alignment + offset + whole_words(buffer.bytes) + 2 * GUARD_BYTES, error);
    else
        buffer.base = allocate_bare(backend, buffer.bytes, error);
    if (!buffer.base)
        return NULL;
    buffer.data = buffer.base + buffer.guard_bytes;
    if (guards)
        buffer.data += -(uintptr_t)buffer.data % alignment + offset;
    return g_memdup2(&buffer, sizeof buffer);
}

void buffer_free(const Backend *backend, Buffer *buffer) {
    if (backend->host_memory && !buffer->guard_bytes)
        free(buffer->base);
    else
        backend->release(buffer->base);
    g_free(buffer);
}

Span buffer_span(const Buffer *buffer) {
    return (Span){buffer->data, whole_words(buffer->bytes)};
}

void buffer_set_guards(const Backend *backend, Buffer *buffer, int guard) {
    size_t rest_of_word = whole_words(buffer->bytes) - buffer->bytes;
    buffer->guard = guard;
    backend->fill(buffer->data - buffer->guard_bytes, guard, buffer->guard_bytes);
    backend->fill(buffer->data + buffer->bytes, guard, rest_of_word + buffer->guard_bytes);
}

void buffers_seal(const Backend *backend, const GPtrArray *buffers) {
    g_autofree Span *spans = g_new(Span, buffers->len);
    g_autofree uint64_t *sums = g_new0(uint64_t, buffers->len);
    for (guint i = 0; i < buffers->len; i++)
        spans[i] = buffer_span(buffers->pdata[i]);
    backend->checksum(spans, buffers->len, sums);
    for (guint i = 0; i < buffers->len; i++) {
        Buffer *buffer = buffers->pdata[i];
        buffer->sealed = true;
        buffer->sum = sums[i];
    }
}

static uint64_t guard_sum(const Buffer *buffer) {
    static uint64_t sums[UINT8_MAX + 1];
    uint64_t *sum = &sums[buffer->guard];
    if (!*sum)
        for (uint32_t word = 0; word < GUARD_BYTES / sizeof word; word++)
            *sum += checksum_term(buffer->guard * 0x01010101U, word);
    return buffer->guard_bytes ? *sum : 0;
}

bool buffers_intact(const Backend *backend, const GPtrArray *buffers, GError **error) {
    enum { BEFORE, AFTER, DATA, PARTS };
    static const char *const damage[] = {"it wrote before the start of", "it wrote past the end of",
                                         "it changed its input"};
    const size_t count = (size_t)buffers->len * PARTS;
    g_autofree Span *spans = g_new(Span, count);
    g_autofree uint64_t *sums = g_new0(uint64_t, count);
    for (size_t i = 0; i < buffers->len; i++) {
        const Buffer *buffer = buffers->pdata[i];
        const Span data = buffer_span(buffer);
        spans[i * PARTS + BEFORE] = (Span){buffer->data - buffer->guard_bytes, buffer->guard_bytes};
        spans[i * PARTS + AFTER] = (Span){buffer->data + data.bytes, buffer->guard_bytes};
        spans[i * PARTS + DATA] = (Span){buffer->data, buffer->sealed ? data.bytes : 0};
    }
    backend->checksum(spans, count, sums);
    if (!backend->finish(error))
        return false;
    for (size_t i = 0; i < count; i++) {
        const Buffer *buffer = buffers->pdata[i / PARTS];
        uint64_t expected = i % PARTS == DATA ? buffer->sum : guard_sum(buffer);
        if (sums[i] != expected)
            return fail_as(error, ERROR_WRONG, "%s %s", damage[i % PARTS], buffer->name);
    }
    return true;
}
