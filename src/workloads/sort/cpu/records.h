/* For libraries that sort one array in place: copies keys, or packs pairs into records and back.
 * All of that is in their time, and is shared among the threads that they are given. */
#pragma once

#include "ops/sort/cpu/keys.h"

#include <ksweep/sort.h>

/* With the key encoded, as an unsigned integer. */
typedef struct {
    uint32_t payload, key;
} NarrowRecord;

typedef struct {
    uint64_t payload, key;
} WideRecord;

enum { LEAST_SHARED = 1 << 15 };

static inline bool records_are_narrow(const ksweep_sort *p) {
    return sizeof(Key) == sizeof(uint32_t) && p->payload_bytes == sizeof(uint32_t);
}

static inline void *records_allocate(ksweep_context *context, const ksweep_sort *p) {
    if (!p->payload_bytes)
        return NULL;
    const size_t each = records_are_narrow(p) ? sizeof(NarrowRecord) : sizeof(WideRecord);
    context->memory_bytes = p->count * each;
    return ksweep_alloc(context, context->memory_bytes);
}

static inline Order order_of_records(const ksweep_sort *p) {
    Order order = order_of(p->key_kind, p->descending);
    order.flip ^= LEAST_KEY;
    return order;
}

/* Copies keys alone to the output. */
static inline void pack_piece(const ksweep_sort *p, void *records, int64_t first, int64_t end) {
    const Order order = order_of_records(p);
    const Key *keys = (const Key *)p->in;
    const uint32_t *short_payloads = (const uint32_t *)p->payload_in;
    const uint64_t *long_payloads = (const uint64_t *)p->payload_in;
    if (!p->payload_bytes) {
        memcpy(p->out + first, keys + first, (end - first) * sizeof(Key));
    } else if (records_are_narrow(p)) {
        for (int64_t i = first; i < end; i++) {
            ((NarrowRecord *)records)[i].payload = short_payloads[i];
            ((NarrowRecord *)records)[i].key = (uint32_t)encode_key(keys[i], order);
        }
    } else {
        const bool is_short = p->payload_bytes == sizeof(uint32_t);
        for (int64_t i = first; i < end; i++) {
            ((WideRecord *)records)[i].payload = is_short ? short_payloads[i] : long_payloads[i];
            ((WideRecord *)records)[i].key = (UnsignedKey)encode_key(keys[i], order);
        }
    }
}

static inline void unpack_piece(const ksweep_sort *p, void *records, int64_t first, int64_t end) {
    const Order order = order_of_records(p);
    Key *keys = (Key *)p->out;
    uint32_t *short_payloads = (uint32_t *)p->payload_out;
    uint64_t *long_payloads = (uint64_t *)p->payload_out;
    if (records_are_narrow(p)) {
        for (int64_t i = first; i < end; i++) {
            short_payloads[i] = ((NarrowRecord *)records)[i].payload;
            keys[i] = decode_key((Key)((NarrowRecord *)records)[i].key, order);
        }
        return;
    }
    const bool is_short = p->payload_bytes == sizeof(uint32_t);
    for (int64_t i = first; i < end; i++) {
        const WideRecord record = ((WideRecord *)records)[i];
        keys[i] = decode_key((Key)record.key, order);
        if (is_short)
            short_payloads[i] = (uint32_t)record.payload;
        else
            long_payloads[i] = record.payload;
    }
}

static inline void for_pieces(void (*move)(const ksweep_sort *, void *, int64_t, int64_t),
                              const ksweep_sort *p, void *records, int threads) {
    if (threads == 1 || p->count < LEAST_SHARED) {
        move(p, records, 0, p->count);
        return;
    }
#pragma omp parallel for
    for (int thread = 0; thread < threads; thread++)
        move(p, records, p->count * thread / threads, p->count * (thread + 1) / threads);
}
