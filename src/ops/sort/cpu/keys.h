/* Keys as signed integers that ascend in the order wanted, which CPU sorts work on. So one build
 * serves all keys of a width. */
#pragma once

#include <ksweep/value.h>
#include <stdbool.h>
#include <string.h>

#ifdef KSWEEP_U32
#define KEY_BITS 32
#define LEAST_KEY INT32_MIN
#define GREATEST_KEY INT32_MAX
typedef int32_t Key;
typedef uint32_t UnsignedKey;
#else
#define KEY_BITS 64
#define LEAST_KEY INT64_MIN
#define GREATEST_KEY INT64_MAX
typedef int64_t Key;
typedef uint64_t UnsignedKey;
#endif

/* The bits to flip, to turn a key into such an integer. All zeros leave it as it is. */
typedef struct {
    int64_t flip, flip_if_negative;
} Order;

/* `kind` is one of KSWEEP_KEYS_*. */
static inline Order order_of(int kind, bool descending) {
    const Key ascending = kind == KSWEEP_KEYS_UNSIGNED ? LEAST_KEY : 0;
    const Order order = {descending ? ~ascending : ascending,
                         kind == KSWEEP_KEYS_FLOATING ? GREATEST_KEY : 0};
    return order;
}

static inline Key encode_key(Key bits, Order order) {
    return bits ^ (bits >> (KEY_BITS - 1) & (Key)order.flip_if_negative) ^ (Key)order.flip;
}

static inline Key decode_key(Key key, Order order) {
    const Key bits = key ^ (Key)order.flip;
    return bits ^ (bits >> (KEY_BITS - 1) & (Key)order.flip_if_negative);
}

/* Keys, and their payloads where `payload_bytes` is not 0. */
typedef struct {
    Key *keys;
    char *payloads;
    size_t payload_bytes;
} Pairs;

static inline Pairs pairs_from(Pairs pairs, int64_t first) {
    pairs.keys += first;
    if (pairs.payload_bytes)
        pairs.payloads += first * pairs.payload_bytes;
    return pairs;
}

static inline void pairs_copy(Pairs to, Pairs from, int64_t count) {
    if (to.keys == from.keys)
        return;
    memcpy(to.keys, from.keys, count * sizeof(Key));
    if (from.payload_bytes)
        memcpy(to.payloads, from.payloads, count * from.payload_bytes);
}
