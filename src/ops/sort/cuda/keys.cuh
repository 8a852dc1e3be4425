/* Keys as unsigned integers that ascend in the order wanted, which our GPU sorts work on. So one
 * build serves all keys of a width. */
#pragma once

#include "device/cuda/common.cuh"

#include <ksweep/value.h>

#ifdef KSWEEP_U32
using Key = uint32_t;
using SignedKey = int32_t;
using FloatingKey = float;
#else
using Key = uint64_t;
using SignedKey = int64_t;
using FloatingKey = double;
#endif

enum { KEY_BITS = 8 * sizeof(Key) };

constexpr Key GREATEST = ~Key(0), TOP_BIT = Key(1) << (KEY_BITS - 1);

/* Turns a key's bits into such an integer, and back. All zeros leave it as it is. */
struct Order {
    Key flip, flip_if_negative;

    __device__ static Key spread_sign(Key bits) {
        return (Key)((SignedKey)bits >> (KEY_BITS - 1));
    }
    __device__ Key encode(Key bits) const {
        return bits ^ (spread_sign(bits) & flip_if_negative) ^ flip;
    }
    __device__ Key decode(Key key) const {
        return key ^ flip ^ (spread_sign(key ^ flip) & flip_if_negative);
    }
};

/* `kind` is one of KSWEEP_KEYS_*. */
static inline Order order_of(int kind, bool descending) {
    const Key ascending = kind == KSWEEP_KEYS_UNSIGNED ? 0 : TOP_BIT;
    return {descending ? ~ascending : ascending, kind == KSWEEP_KEYS_FLOATING ? ~TOP_BIT : 0};
}
