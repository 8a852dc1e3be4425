/* A kernel's `require`: conditions on its tuning and on the case. */
#pragma once

#include "plan/condition.h"
#include "plan/config.h"
#include "plan/plan.h"

/* After its `tune` has been read. */
bool require_read(const Setting *setting, const Sweep *sweep, Kernel *kernel, GError **error);

/* For the conditions' variables: first the kernel's parameters, each with the bounds of its values,
 * and then, if it has conditions, the case's numbers. Without a case those are unknown. */
Bounds *require_bounds(const Kernel *kernel, const Sweep *sweep, const Case *c);

/* Of one parameter with one value. */
static inline Bounds require_value(const Kernel *kernel, size_t parameter, int choice) {
    double number = kernel->tune[parameter].numbers[choice];
    return (Bounds){number, number};
}

bool require_may_hold(const Kernel *kernel, const Bounds *bounds);
bool require_uses(const Kernel *kernel, size_t parameter);
