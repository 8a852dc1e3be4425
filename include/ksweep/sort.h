/* Sorting keys from one buffer into another. See kernel.h for the rules that all kernels follow. */
#ifndef KSWEEP_SORT_H
#define KSWEEP_SORT_H

#include <ksweep/kernel.h>

/* A sweep asks for the last two only through `stages`. In both, the last run may be short. */
enum {
    KSWEEP_SORT_WHOLE,
    KSWEEP_SORT_TILES, /* sort each `run_length` keys by themselves */
    KSWEEP_SORT_PASS, /* `in` has sorted runs of `run_length`: merge each `ways` of them into one */
};

/* Keys may be infinite or subnormal, but never NaN. -0 and +0 may come out in either order. In
 * the sorted runs of a pass, -0 counts as the smaller. */
typedef struct ksweep_sort {
    int64_t count;
    const ksweep_value *in; /* on the kernel's device; its values change after ksweep_prepare */
    ksweep_value *out;
    int descending;
    int stage, ways;
    int64_t run_length;
} ksweep_sort;

#ifndef KSWEEP_ITSELF
KSWEEP_ENTRY void ksweep_prepare(ksweep_context *context, const ksweep_sort *problem);
KSWEEP_ENTRY void ksweep_run(ksweep_context *context, const ksweep_sort *problem);
KSWEEP_ENTRY void ksweep_release(ksweep_context *context);
#endif

#endif
