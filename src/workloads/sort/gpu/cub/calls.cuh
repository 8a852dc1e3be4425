/* CUB's two sorts, for one combination of key, payload, order and count.
 *
 * Each combination needs code of its own: sharing it, say through a comparison that looks the order
 * up, slows CUB by up to a quarter. All of them for every GPU would take minutes to build. So all
 * but floating-point keys without payloads are in others.cu, which is built for fewer GPUs. */
#pragma once

#include "ops/sort/cuda/keys.cuh"

#include <ksweep/sort.h>

#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cuda/std/functional>
#include <type_traits>

struct Storage {
    void *memory; /* while this is NULL, a call only sets the bytes */
    size_t bytes;
    bool radix;
};

using Call = cudaError_t (*)(Storage &storage, const ksweep_sort *p, cudaStream_t stream);

/* A Payload of void means none. 32-bit counts are CUB's fastest, where they do. */
template <typename T, typename Payload, bool DESCENDING, typename Count>
static cudaError_t call_cub(Storage &s, const ksweep_sort *p, cudaStream_t stream) {
    using Radix = cub::DeviceRadixSort;
    using Merge = cub::DeviceMergeSort;
    const std::conditional_t<DESCENDING, cuda::std::greater<T>, cuda::std::less<T>> precedes;
    const T *in = (const T *)p->in;
    T *out = (T *)p->out;
    const Count count = (Count)p->count;
    if constexpr (std::is_void_v<Payload>) {
        if (!s.radix)
            return Merge::SortKeysCopy(s.memory, s.bytes, in, out, count, precedes, stream);
        if constexpr (DESCENDING)
            return Radix::SortKeysDescending(s.memory, s.bytes, in, out, count, 0, KEY_BITS,
                                             stream);
        else
            return Radix::SortKeys(s.memory, s.bytes, in, out, count, 0, KEY_BITS, stream);
    } else {
        const Payload *payload_in = (const Payload *)p->payload_in;
        Payload *payload_out = (Payload *)p->payload_out;
        if (!s.radix)
            return Merge::SortPairsCopy(s.memory, s.bytes, in, payload_in, out, payload_out, count,
                                        precedes, stream);
        if constexpr (DESCENDING)
            return Radix::SortPairsDescending(s.memory, s.bytes, in, out, payload_in, payload_out,
                                              count, 0, KEY_BITS, stream);
        else
            return Radix::SortPairs(s.memory, s.bytes, in, out, payload_in, payload_out, count, 0,
                                    KEY_BITS, stream);
    }
}

template <typename T, typename Payload, typename Count = int32_t>
static Call call_for_order(const ksweep_sort *p) {
    return p->descending ? call_cub<T, Payload, true, Count> : call_cub<T, Payload, false, Count>;
}

/* In others.cu: for integer keys, and for pairs, up to 2^31. NULL if not built for this GPU. */
Call other_call(const ksweep_sort *p);
