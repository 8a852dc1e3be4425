/* CUB's two sorts, with their temporary storage allocated ahead. */
#include <ksweep/sort.h>

#include <cstring>
#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/version.cuh>
#include <cuda/std/functional>

struct Storage {
    void *memory; /* while this is NULL, a call only sets the bytes */
    size_t bytes;
    bool radix;
};

template <typename Count>
static cudaError_t call(Storage &s, const ksweep_sort *p, Count count, cudaStream_t stream) {
    const int bits = 8 * sizeof *p->in;
    if (s.radix)
        return p->descending ? cub::DeviceRadixSort::SortKeysDescending(
                                   s.memory, s.bytes, p->in, p->out, count, 0, bits, stream)
                             : cub::DeviceRadixSort::SortKeys(s.memory, s.bytes, p->in, p->out,
                                                              count, 0, bits, stream);
    return p->descending
               ? cub::DeviceMergeSort::SortKeysCopy(s.memory, s.bytes, p->in, p->out, count,
                                                    cuda::std::greater<ksweep_value>(), stream)
               : cub::DeviceMergeSort::SortKeysCopy(s.memory, s.bytes, p->in, p->out, count,
                                                    cuda::std::less<ksweep_value>(), stream);
}

/* 32-bit offsets are its fastest, where they do. */
void ksweep_run(ksweep_context *context, const ksweep_sort *p) {
    Storage &storage = *(Storage *)context->state;
    cudaError_t status = p->count <= INT32_MAX
                             ? call(storage, p, (int32_t)p->count, context->stream)
                             : call(storage, p, p->count, context->stream);
    if (status != cudaSuccess)
        ksweep_fail(context, "CUB: %s", cudaGetErrorString(status));
}

void ksweep_prepare(ksweep_context *context, const ksweep_sort *p) {
    Storage *storage = (Storage *)ksweep_state(context, sizeof *storage);
    storage->radix = strcmp(context->kernel, "cub-radix") == 0;
    ksweep_run(context, p);
    storage->memory = ksweep_alloc(context, context->memory_bytes = storage->bytes);
    ksweep_note(context, "CUB %d.%d.%d", CUB_MAJOR_VERSION, CUB_MINOR_VERSION,
                CUB_SUBMINOR_VERSION);
}
