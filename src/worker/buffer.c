#include "worker/buffer.h"

#include "device/checksum.h"

/* As a float or a double the pattern is an ordinary number, so adding to it changes it. */
enum { GUARD_BYTES = 4096, GUARD_BYTE = 0xa5, PAGE = 4096, HUGE_PAGE = 2 << 20 };

Buffer *buffer_new(const Backend *backend, const char *name, size_t bytes, size_t offset,
                   bool guards, GError **error) {
    bytes = MIN(bytes, SIZE_MAX / 2);
    bytes += -bytes % 4;
    /* Without guards, a memory checker sees the buffer's true ends. */
    size_t guard = guards ? GUARD_BYTES : 0, alignment = bytes >= HUGE_PAGE ? HUGE_PAGE : PAGE;
    char *base =
        backend->allocate(guards ? alignment + offset + bytes + 2 * guard : MAX(bytes, 4), error);
    if (!base)
        return NULL;
    char *data = guards ? base + guard + -(uintptr_t)(base + guard) % alignment + offset : base;
    Buffer *buffer = g_memdup2(&(Buffer){name, base, data, bytes, guard, false, 0}, sizeof *buffer);
    buffer_mend_guards(backend, buffer);
    return buffer;
}

void buffer_free(const Backend *backend, Buffer *buffer) {
    backend->release(buffer->base);
    g_free(buffer);
}

void buffer_mend_guards(const Backend *backend, const Buffer *buffer) {
    backend->fill(buffer->data - buffer->guard_bytes, GUARD_BYTE, buffer->guard_bytes);
    backend->fill(buffer->data + buffer->bytes, GUARD_BYTE, buffer->guard_bytes);
}

uint64_t buffer_checksum(const Backend *backend, const Buffer *buffer) {
    uint64_t sum = 0;
    backend->checksum(&(Span){buffer->data, buffer->bytes}, 1, &sum);
    return sum;
}

void buffer_seal(const Backend *backend, Buffer *buffer) {
    buffer->sealed = true;
    buffer->sum = buffer_checksum(backend, buffer);
}

static uint64_t guard_sum(const Buffer *buffer) {
    static uint64_t sum;
    for (uint32_t word = 0, count = sum ? 0 : GUARD_BYTES / 4; word < count; word++)
        sum += checksum_term(GUARD_BYTE * 0x01010101U, word);
    return buffer->guard_bytes ? sum : 0;
}

bool buffers_intact(const Backend *backend, const GPtrArray *buffers, GError **error) {
    enum { BEFORE, AFTER, DATA, PARTS };
    static const char *const sins[] = {"it wrote before the start of", "it wrote past the end of",
                                       "it changed its input"};
    g_autoptr(GArray) spans = g_array_new(false, false, sizeof(Span));
    FOR_EACH(const Buffer, buffer, buffers) {
        Span parts[PARTS] = {{buffer->data - buffer->guard_bytes, buffer->guard_bytes},
                             {buffer->data + buffer->bytes, buffer->guard_bytes},
                             {buffer->data, buffer->sealed ? buffer->bytes : 0}};
        g_array_append_vals(spans, parts, PARTS);
    }
    g_autoptr(GArray) sums =
        g_array_set_size(g_array_new(false, true, sizeof(uint64_t)), spans->len);
    backend->checksum((Span *)spans->data, spans->len, (uint64_t *)sums->data);
    if (!backend->finish(error))
        return false;
    for (guint i = 0; i < sums->len; i++) {
        const Buffer *buffer = buffers->pdata[i / PARTS];
        if (g_array_index(sums, uint64_t, i) !=
            (i % PARTS == DATA ? buffer->sum : guard_sum(buffer)))
            return fail_as(error, ERROR_WRONG, "%s %s", sins[i % PARTS], buffer->name);
    }
    return true;
}
