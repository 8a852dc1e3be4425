/* The softmax that `init` writes, repeated more often the further A and B are from 5 and 2. It is
 * wrong where A is 7, and does not build where B is 6. */
#include "softmax.h"

#define ksweep_run softmax
#include "kernel.c" // NOLINT
#undef ksweep_run

#include <stdlib.h>

#ifndef A
#define A 5
#define B 2
#endif

_Static_assert(B != 6, "B is 6");

void ksweep_run(ksweep_context *context, const ksweep_problem *p) {
    const int repeats = 1 + 8 * (abs(A - 5) + abs(B - 2));
    for (int i = 0; i < repeats; i++)
        softmax(context, p);
    p->y[0] += A == 7;
}
