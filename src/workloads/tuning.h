/* For the built-in kernels' parameters. */
#pragma once

#include <ksweep/kernel.h>

/* Fails the run where `tune` gives a value outside the range. */
static inline int32_t tuning_within(ksweep_context *context, const char *name, int32_t otherwise,
                                    int32_t least, int32_t most) {
    const long value = ksweep_tuning(context, name, otherwise);
    if (value != otherwise && (value < least || value > most))
        ksweep_fail(context, "%s is %ld, and must be from %d to %d", name, value, least, most);
    return (int32_t)value;
}
