/* The C library's sort, which works in place on one array. So keys are copied first, and pairs are
 * put side by side in records. */
#include <ksweep/sort.h>
#include <stdlib.h>
#include <string.h>

/* A record starts with its key, and is twice as long as the longer of its two parts. */
static size_t record_bytes(const ksweep_sort *p) {
    const size_t payload_bytes = p->payload_bytes;
    return 2 * (payload_bytes > sizeof *p->in ? payload_bytes : sizeof *p->in);
}

static int ascending(const void *a, const void *b) {
    const ksweep_value x = *(const ksweep_value *)a, y = *(const ksweep_value *)b;
    return (x > y) - (x < y);
}

static int descending(const void *a, const void *b) {
    return ascending(b, a);
}

static inline void sort_pairs(const ksweep_sort *p, char *records, size_t payload_bytes) {
    const size_t bytes = record_bytes(p);
    const char *payload_in = p->payload_in;
    char *payload_out = p->payload_out;
    for (int64_t i = 0; i < p->count; i++) {
        memcpy(records + i * bytes, p->in + i, sizeof *p->in);
        memcpy(records + i * bytes + bytes / 2, payload_in + i * payload_bytes, payload_bytes);
    }
    qsort(records, p->count, bytes, p->descending ? descending : ascending);
    for (int64_t i = 0; i < p->count; i++) {
        memcpy(p->out + i, records + i * bytes, sizeof *p->out);
        memcpy(payload_out + i * payload_bytes, records + i * bytes + bytes / 2, payload_bytes);
    }
}

void ksweep_prepare(ksweep_context *context, const ksweep_sort *p) {
    if (!p->payload_bytes)
        return;
    context->memory_bytes = p->count * record_bytes(p);
    context->state = ksweep_alloc(context, context->memory_bytes);
}

void ksweep_run(ksweep_context *context, const ksweep_sort *p) {
    if (p->payload_bytes == sizeof(uint32_t))
        sort_pairs(p, context->state, sizeof(uint32_t));
    else if (p->payload_bytes == sizeof(uint64_t))
        sort_pairs(p, context->state, sizeof(uint64_t));
    else {
        memcpy(p->out, p->in, p->count * sizeof *p->out);
        qsort(p->out, p->count, sizeof *p->out, p->descending ? descending : ascending);
    }
}
