/* Each thread counts in bins of its own. */
#include "histogram.h"

#include <omp.h>

void ksweep_prepare(ksweep_context *context, const ksweep_problem *p) {
    size_t bytes = (size_t)context->threads * p->bins * sizeof *p->counts;
    context->state = ksweep_alloc(context, bytes);
    ksweep_metric(context, "private_bins", "bytes", (double)bytes);
}

void ksweep_run(ksweep_context *context, const ksweep_problem *p) {
#pragma omp parallel
    {
        uint32_t *own = (uint32_t *)context->state + (size_t)omp_get_thread_num() * p->bins;
#pragma omp for nowait
        for (int64_t i = 0; i < p->n; i++)
            own[p->keys[i]]++;
#pragma omp critical
        for (int32_t bin = 0; bin < p->bins; bin++) {
            p->counts[bin] += own[bin];
            own[bin] = 0;
        }
    }
}
