/* A sort with the fault that FAULT names. */
#include <ksweep/sort.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { NONE, SWAPPED, REPEATED, ONE_ZERO, FLUSHED, UNWRITTEN, OTHER_ZERO_FIRST };
#ifndef FAULT
#define FAULT NONE
#endif

static int compare(const void *a, const void *b) {
    const ksweep_value x = *(const ksweep_value *)a, y = *(const ksweep_value *)b;
    const int zeros = !signbit(x) - !signbit(y);
    return x != y ? (x > y) - (x < y) : FAULT == OTHER_ZERO_FIRST ? -zeros : zeros;
}

void ksweep_run(ksweep_context *context, const ksweep_sort *p) {
    ksweep_value *out = p->out, *middle = out + p->count / 3;
    memcpy(out, p->in, (p->count - (FAULT == UNWRITTEN)) * sizeof *out);
    qsort(out, p->count - (FAULT == UNWRITTEN), sizeof *out, compare);
    const ksweep_value first = middle[0];
    middle[0] = FAULT == SWAPPED || FAULT == REPEATED ? middle[1] : first;
    if (FAULT == SWAPPED)
        middle[1] = first;
    for (ksweep_value *key = out; key < out + p->count; key++)
        if ((FAULT == ONE_ZERO && *key == 0) ||
            (FAULT == FLUSHED && fpclassify(*key) == FP_SUBNORMAL))
            *key = FAULT == ONE_ZERO ? 0 : copysign(0, *key);
}
