/* CUB's two sorts, with their temporary storage allocated ahead. */
#include "workloads/sort/gpu/cub/calls.cuh"

#include <cstring>
#include <cub/version.cuh>

struct State {
    Storage storage;
    Call call;
};

static Call find_call(ksweep_context *context, const ksweep_sort *p) {
    const bool vast = p->count > INT32_MAX;
    if (p->key_kind == KSWEEP_KEYS_FLOATING && !p->payload_bytes)
        return vast ? call_for_order<FloatingKey, void, int64_t>(p)
                    : call_for_order<FloatingKey, void>(p);
    if (vast)
        ksweep_skip(context, "from 2^31 keys on, it is built for f32 and f64 without payloads");
    const Call call = other_call(p);
    if (!call)
        ksweep_skip(context,
                    "for integers and pairs on this GPU, build ksweep with CUDA_ARCHS=%d%d",
                    device_attribute(cudaDevAttrComputeCapabilityMajor),
                    device_attribute(cudaDevAttrComputeCapabilityMinor));
    return call;
}

void ksweep_run(ksweep_context *context, const ksweep_sort *p) {
    State &state = *(State *)context->state;
    const cudaError_t status = state.call(state.storage, p, context->stream);
    if (status != cudaSuccess)
        ksweep_fail(context, "CUB: %s", cudaGetErrorString(status));
}

void ksweep_prepare(ksweep_context *context, const ksweep_sort *p) {
    State *state = (State *)ksweep_state(context, sizeof *state);
    Storage &storage = state->storage;
    state->call = find_call(context, p);
    storage.radix = strcmp(context->kernel, "cub-radix") == 0;
    ksweep_run(context, p);
    context->memory_bytes = storage.bytes;
    storage.memory = ksweep_alloc(context, storage.bytes);
    ksweep_note(context, "CUB %d.%d.%d", CUB_MAJOR_VERSION, CUB_MINOR_VERSION,
                CUB_SUBMINOR_VERSION);
    if (storage.radix && p->payload_bytes)
        ksweep_flag(context, "stable");
}
