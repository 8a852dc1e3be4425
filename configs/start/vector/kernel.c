/* z = a*x + b*y on the CPU. <ksweep/vector.h> describes the problem, and <ksweep/kernel.h> the
 * rules. */
#include <ksweep/vector.h>
#include <string.h>

#ifndef CHUNK /* sweep.cfg tunes it */
#define CHUNK 4096
#endif

void ksweep_prepare(ksweep_context *context, const ksweep_vector *p) {
    if (strcmp(p->text, "z = a*x + b*y") != 0 || p->scalars[0].on_device || p->scalars[1].on_device)
        ksweep_skip(context, "it computes only z = a*x + b*y, with host scalars");
}

/* The call that is checked and timed. ksweep_value is float or double. */
void ksweep_run(ksweep_context *context, const ksweep_vector *p) {
    const ksweep_slice x = p->vectors[0], y = p->vectors[1], z = p->out;
    const ksweep_value a = p->scalars[0].value, b = p->scalars[1].value;
#pragma omp parallel for schedule(static, CHUNK)
    for (int64_t i = 0; i < p->n; i++)
        z.data[i * z.stride] = a * x.data[i * x.stride] + b * y.data[i * y.stride];
}
