/* What a plan needs to know of the processor. */
#pragma once

#include "device/isa.h"
#include "ops/plan.h"

#include <unistd.h>

/* Of one data cache at level 1 or 2. Where the C library cannot tell, a common size. */
static inline int64_t cache_bytes(int level) {
    long bytes = 0;
#ifdef _SC_LEVEL1_DCACHE_SIZE
    bytes = sysconf(level == 1 ? _SC_LEVEL1_DCACHE_SIZE : _SC_LEVEL2_CACHE_SIZE);
#endif
    if (bytes > 0)
        return bytes;
    return level == 1 ? 32 << 10 : 1 << 20;
}

static inline void require_isa(ksweep_plan *plan, Isa isa) {
    if (!isa_present(isa))
        plan_give_up(plan, KSWEEP_UNSUPPORTED, "this processor lacks the instruction set %s",
                     isa_name(isa));
}

#define ISA_TUNABLE \
    { "ISA", 0, ISAS - 1 }

/* The widest, unless the tuning names one by its number. */
static inline Isa choose_isa(ksweep_plan *plan, const Request *request) {
    const Isa isa = (Isa)tuning_of(request, "ISA", isa_widest());
    require_isa(plan, isa);
    return isa;
}
