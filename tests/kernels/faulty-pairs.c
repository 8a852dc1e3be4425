/* A stable sort of a few pairs, by counting the keys before each, with the fault that FAULT names.
 */
#include <ksweep/sort.h>
#include <string.h>

enum { NONE, UNSTABLE, FALSE_CLAIM, UNMOVED, PLACES, CROSSED, LOW_BYTES };
#ifndef FAULT
#define FAULT NONE
#endif

static int precedes(const ksweep_sort *p, int64_t i, int64_t j) {
    const ksweep_value a = p->in[i], b = p->in[j];
    if (a == b)
        return FAULT == UNSTABLE || FAULT == FALSE_CLAIM ? i > j : i < j;
    return p->descending ? a > b : a < b;
}

void ksweep_prepare(ksweep_context *context, const ksweep_sort *p) {
    if (FAULT != UNSTABLE)
        ksweep_flag(context, "stable");
}

void ksweep_run(ksweep_context *context, const ksweep_sort *p) {
    const size_t bytes = p->payload_bytes;
    for (int64_t i = 0; i < p->count; i++) {
        int64_t place = 0;
        for (int64_t j = 0; j < p->count; j++)
            place += precedes(p, j, i);
        p->out[place] = p->in[i];
        if (FAULT == UNMOVED)
            place = i;
        if (FAULT == CROSSED && (place == 0 || place == p->count - 1))
            place = p->count - 1 - place;
        const void *payload = (const char *)p->payload_in + i * bytes;
        memcpy((char *)p->payload_out + place * bytes, FAULT == PLACES ? &i : payload,
               FAULT == LOW_BYTES ? bytes / 2 : bytes);
    }
}
