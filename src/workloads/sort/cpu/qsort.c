#include <ksweep/sort.h>
#include <stdlib.h>
#include <string.h>

static int ascending(const void *a, const void *b) {
    const ksweep_value x = *(const ksweep_value *)a, y = *(const ksweep_value *)b;
    return (x > y) - (x < y);
}

static int descending(const void *a, const void *b) {
    return ascending(b, a);
}

void ksweep_run(ksweep_context *context, const ksweep_sort *p) {
    memcpy(p->out, p->in, p->count * sizeof *p->out);
    qsort(p->out, p->count, sizeof *p->out, p->descending ? descending : ascending);
}
