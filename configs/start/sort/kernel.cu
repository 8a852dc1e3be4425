/* A bitonic sort on a GPU, a launch for each step. <ksweep/sort.h> describes the problem, and
 * <ksweep/kernel.h> the rules. ksweep_value is the type of the keys. */
#include <ksweep/sort.h>

#ifndef BLOCK /* sweep.cfg tunes it */
#define BLOCK 256
#endif

static __global__ void exchange(ksweep_sort p, int64_t flipped_bits) {
    int64_t i = (int64_t)blockIdx.x * BLOCK + threadIdx.x, j = i ^ flipped_bits;
    if (i < j && j < p.count && (p.descending ? p.out[i] < p.out[j] : p.out[i] > p.out[j])) {
        ksweep_value key = p.out[i];
        p.out[i] = p.out[j];
        p.out[j] = key;
    }
}

/* The call that is checked and timed. Launch on context->stream, and do not wait for it. */
void ksweep_run(ksweep_context *context, const ksweep_sort *p) {
    if (p->payload_bytes)
        ksweep_skip(context, "it sorts keys alone");
    unsigned blocks = (p->count + BLOCK - 1) / BLOCK;
    cudaMemcpyAsync(p->out, p->in, p->count * sizeof *p->in, cudaMemcpyDeviceToDevice,
                    context->stream);
    for (int64_t run = 1; run < p->count; run *= 2)
        for (int64_t step = run; step; step /= 2)
            exchange<<<blocks, BLOCK, 0, context->stream>>>(*p, step == run ? 2 * run - 1 : step);
}
