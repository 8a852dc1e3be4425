/* What the built-in workloads share. They are plug-ins like a user's, and reach the rest of ksweep
 * through <ksweep/workload.h> alone. They also link its library of plain helpers. */
#pragma once

#include "base/precision.h"
#include "workloads/planning.h"

#include <ksweep/workload.h>

static inline const Precision *precision_of_case(const ksweep_case *c) {
    return precision_find(c->precision, NULL);
}

/* Says that an element is wrong, in the words of the workload's own reason. */
#define wrong_element(c, operand, index, got, expected, ...) \
    (ksweep_wrong(c, operand, index, __VA_ARGS__),           \
     ksweep_expect(c, operand, index, got, expected, 0))

/* Ends the case for a helper's error, which it takes. */
static inline void give_up_for(ksweep_case *c, GError *error) {
    ksweep_cause cause = KSWEEP_BROKEN;
    if (error_is(error, ERROR_MEMORY))
        cause = KSWEEP_NO_MEMORY;
    else if (error_is(error, ERROR_SKIPPED))
        cause = KSWEEP_UNSUITED;
    ksweep_give_up(c, cause, "%s", error->message);
    g_error_free(error);
}
