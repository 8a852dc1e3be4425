/* Sorting keys, or pairs of a key and a payload, from one buffer into another. See kernel.h for the
 * rules that all kernels follow. */
#ifndef KSWEEP_SORT_H
#define KSWEEP_SORT_H

#include <ksweep/kernel.h>

/* A sweep asks for the last two only through `stages`. In both, the last run may be short. */
enum {
    KSWEEP_SORT_WHOLE,
    KSWEEP_SORT_TILES, /* sort each `run_length` keys by themselves */
    KSWEEP_SORT_PASS, /* `in` has sorted runs of `run_length`: merge each `ways` of them into one */
};

/* Floating-point keys may be infinite or subnormal, but never NaN. -0 and +0 may come out in either
 * order. In the sorted runs of a pass, -0 counts as the smaller. Integer keys may have any value.
 */
typedef struct ksweep_sort {
    int64_t count;
    const ksweep_value *in; /* on the kernel's device; its values change after ksweep_prepare */
    ksweep_value *out;
    int descending;
    int stage, ways;
    int64_t run_length;

    /* Pairs: payload_in[i] belongs to in[i], and must go where that key goes. A payload is an
     * unsigned integer of `payload_bytes`, 4 or 8. Without payloads these are NULL and 0.
     *
     * Pairs with equal keys may come out in any order. A kernel that keeps their order can say so
     * in ksweep_prepare, with ksweep_flag(context, "stable"), and is then checked for it. */
    const void *payload_in;
    void *payload_out;
    int payload_bytes;

    /* One of KSWEEP_KEYS_*, for code that serves all keys of one width. */
    int key_kind;
} ksweep_sort;

KSWEEP_KERNEL_FUNCTIONS(ksweep_sort);

#endif
