/* Found before the suite's own polybench.h. It includes that, with C linkage for CUDA's sake, and
 * turns the macros that time, allocate and dump to the harness. */
#ifndef KSWEEP_POLYBENCH_H
#define KSWEEP_POLYBENCH_H

#include <stdlib.h>

#ifdef __cplusplus
#include <cstdio> /* which undefines fprintf, the first time */
extern "C" {
#endif
#include_next <polybench.h>

#include "harness.h"
#ifdef __cplusplus
}
#endif

#undef polybench_start_instruments
#undef polybench_stop_instruments
#undef polybench_print_instruments
#undef polybench_prevent_dce
#undef fprintf

/* A suite's PAPI macros put braces here too. A port need not allow for them. */
#ifdef KSWEEP_REFERENCE
#define polybench_start_instruments if (ksweep_start()) {
#define polybench_stop_instruments \
    }                              \
    ksweep_stop();
#else
#define polybench_start_instruments ksweep_start();
#define polybench_stop_instruments ksweep_stop();
#endif
#define polybench_print_instruments

#define polybench_prevent_dce(...) \
    if (ksweep_begin_dump()) {     \
        __VA_ARGS__;               \
        ksweep_end_dump();         \
    }
#define fprintf(...) ksweep_print(#__VA_ARGS__, __VA_ARGS__)
#define polybench_alloc_data(count, size) ksweep_allocate(count, #size, size)

#ifndef POLYBENCH_STACK_ARRAYS
static inline void ksweep_free(void *array) {
    ksweep_forget(array);
    POLYBENCH_FREE_ARRAY(array);
}
#undef POLYBENCH_FREE_ARRAY
#define POLYBENCH_FREE_ARRAY(array) ksweep_free((void *)(array));
#endif

#endif
