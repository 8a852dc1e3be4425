/* Shell's sort on the CPU. <ksweep/sort.h> describes the problem, and <ksweep/kernel.h> the rules.
 */
#include <ksweep/sort.h>
#include <string.h>

#ifndef SHRINK /* sweep.cfg tunes it */
#define SHRINK 3
#endif

/* The call that is checked and timed. ksweep_value is the type of the keys. */
void ksweep_run(ksweep_context *context, const ksweep_sort *p) {
    if (p->payload_bytes)
        ksweep_skip(context, "it sorts keys alone");
    ksweep_value *out = memcpy(p->out, p->in, p->count * sizeof *out);
    for (int64_t gap = p->count; gap > 1;) {
        gap = gap / SHRINK | 1;
        for (int64_t i = gap; i < p->count; i++) {
            const ksweep_value key = out[i];
            int64_t j = i;
            for (; j >= gap && (p->descending ? out[j - gap] < key : out[j - gap] > key); j -= gap)
                out[j] = out[j - gap];
            out[j] = key;
        }
    }
}
