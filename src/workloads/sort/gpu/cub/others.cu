/* The combinations that cub.cu lacks: see calls.cuh. */
#include "workloads/sort/gpu/cub/calls.cuh"

template <typename Payload> static Call call_for_integers(const ksweep_sort *p) {
    if (p->key_kind == KSWEEP_KEYS_SIGNED)
        return call_for_order<SignedKey, Payload>(p);
    return call_for_order<Key, Payload>(p);
}

template <typename Payload> static Call call_for_pairs(const ksweep_sort *p) {
    if (p->key_kind == KSWEEP_KEYS_FLOATING)
        return call_for_order<FloatingKey, Payload>(p);
    return call_for_integers<Payload>(p);
}

static __global__ void do_nothing() {}

static bool is_built_for_this_gpu() {
    cudaFuncAttributes attributes;
    cudaFuncGetAttributes(&attributes, do_nothing);
    return cudaGetLastError() == cudaSuccess;
}

Call other_call(const ksweep_sort *p) {
    if (!is_built_for_this_gpu())
        return nullptr;
    if (p->payload_bytes == sizeof(uint32_t))
        return call_for_pairs<uint32_t>(p);
    return p->payload_bytes ? call_for_pairs<uint64_t>(p) : call_for_integers<void>(p);
}
