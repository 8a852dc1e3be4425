/* A few expressions, told apart by their outputs' names, with the fault that FAULT names. */
#include <ksweep/vector.h>
#include <math.h>

enum { NONE, LAST_LOST, BETWEEN, SLOPPY };
#ifndef FAULT
#define FAULT NONE
#endif

void ksweep_run(ksweep_context *context, const ksweep_vector *p) {
    const ksweep_slice x = p->vectors[0], y = p->vectors[p->vector_count - 1], out = p->out;
    double sum = 0;
    int64_t best = 0;
    for (int64_t i = 0; i < p->n - (FAULT == LAST_LOST); i++) {
        const ksweep_value u = x.data[i * x.stride], v = y.data[i * y.stride];
        if (!(fabs(u) < 1e12 && fabs(v) < 1e12))
            ksweep_fail(context, "an input has grown from call to call");
        sum += FAULT == SLOPPY ? (u * 1.02) : u;
        best = u > x.data[best * x.stride] && (FAULT != SLOPPY || i < 9000) ? i : best;
        if (*out.name == 'x')
            out.data[i * out.stride] = u * (FAULT == SLOPPY ? 100.0001F : 100);
        if (*out.name == 'z')
            out.data[i * out.stride] = FAULT == SLOPPY ? u < v : u <= v;
    }
    if (*out.name == 'r')
        *out.data = (ksweep_value)sum;
    if (*out.name == 'i')
        *p->index = best;
    if (FAULT == BETWEEN)
        *(*out.name == 'x' || *out.name == 'z' ? out.data + 1 : x.data + 1) = 0;
}
