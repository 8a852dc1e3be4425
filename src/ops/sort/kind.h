#pragma once

#include "ops/plan.h"

#include <ksweep/value.h>

/* One of KSWEEP_KEYS_*. */
static inline int kind_of_keys(ksweep_datatype type) {
    if (type == KSWEEP_TYPE_U32 || type == KSWEEP_TYPE_U64)
        return KSWEEP_KEYS_UNSIGNED;
    if (type == KSWEEP_TYPE_I32 || type == KSWEEP_TYPE_I64)
        return KSWEEP_KEYS_SIGNED;
    return KSWEEP_KEYS_FLOATING;
}
