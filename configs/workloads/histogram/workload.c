/* Shows integers, an operand that is updated, a parameter with choices, and inputs of its own. */
#include "histogram.h"

#include <ksweep/workload.h>
#include <string.h>

static const ksweep_parameter parameters[] = {
    {"n", NULL, "keys"},
    {"bins", "256", "values that a key may have", .least = 1, .most = 1 << 24},
    {"spread", "even", "how the keys fall", .choices = "even skewed"},
    {0},
};

static void describe(ksweep_case *c, ksweep_problem *p) {
    p->n = ksweep_integer(c, "n");
    p->bins = (int32_t)ksweep_integer(c, "bins");
    ksweep_input(c, p->keys, p->n)->high = p->bins;
    ksweep_updated(c, p->counts, p->bins);
}

/* The keys are evenly spread when this is called. */
static void fill(ksweep_case *c, const ksweep_problem *p, const char *operand, void *values) {
    if (strcmp(operand, "keys") != 0 || strcmp(ksweep_text(c, "spread"), "skewed") != 0)
        return;
    int32_t *keys = values;
    for (int64_t i = 0; i < p->n; i++) {
        double even = ksweep_random(c, i);
        keys[i] = (int32_t)(p->bins * even * even * even * even);
    }
}

static void reference(ksweep_case *c, const ksweep_problem *p) {
    for (int64_t i = 0; i < p->n; i++)
        p->counts[p->keys[i]]++;
}

/* It has no ksweep_value, so one precision will do. */
KSWEEP_WORKLOAD(.name = "histogram", .precisions = "f32", .parameters = parameters,
                .describe = describe, .fill = fill, .reference = reference);
