/* z = a*x + b*y on a GPU, a thread for each element. <ksweep/vector.h> describes the problem, and
 * <ksweep/kernel.h> the rules. ksweep_value is float or double. */
#include <cstring>
#include <ksweep/vector.h>

#ifndef BLOCK /* sweep.cfg tunes it */
#define BLOCK 256
#endif

static __global__ void combine(int64_t n, ksweep_value a, ksweep_slice x, ksweep_value b,
                               ksweep_slice y, ksweep_slice z) {
    int64_t i = (int64_t)blockIdx.x * BLOCK + threadIdx.x;
    if (i < n)
        z.data[i * z.stride] = a * x.data[i * x.stride] + b * y.data[i * y.stride];
}

void ksweep_prepare(ksweep_context *context, const ksweep_vector *p) {
    if (strcmp(p->text, "z = a*x + b*y") != 0 || p->scalars[0].on_device || p->scalars[1].on_device)
        ksweep_skip(context, "it knows only z = a*x + b*y, with a and b on the host");
}

/* The call that is checked and timed. Launch on context->stream, and do not wait for it. */
void ksweep_run(ksweep_context *context, const ksweep_vector *p) {
    combine<<<(p->n + BLOCK - 1) / BLOCK, BLOCK, 0, context->stream>>>(
        p->n, p->scalars[0].value, p->vectors[0], p->scalars[1].value, p->vectors[1], p->out);
}
