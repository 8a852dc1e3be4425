/* Keys as unsigned integers that ascend in the order wanted, which our GPU sorts work on. */
#pragma once

#include "device/cuda/common.cuh"

#include <ksweep/sort.h>

#ifdef KSWEEP_F32
using Key = uint32_t;
using SignedKey = int32_t;
#else
using Key = uint64_t;
using SignedKey = int64_t;
#endif

enum { KEY_BITS = 8 * sizeof(Key) };

/* Both stand for NaNs, so they follow every real key. */
constexpr Key SENTINEL = ~Key(0), PADDING = SENTINEL - 1;

struct Order {
    Key flip; /* all ones for descending */

    __device__ static Key spread_sign(Key bits) {
        return (Key)((SignedKey)bits >> (KEY_BITS - 1));
    }
    __device__ Key encode(Key bits) const {
        return bits ^ (spread_sign(bits) | Key(1) << (KEY_BITS - 1)) ^ flip;
    }
    __device__ Key decode(Key key) const {
        return key ^ flip ^ (spread_sign(~(key ^ flip)) | Key(1) << (KEY_BITS - 1));
    }
};
