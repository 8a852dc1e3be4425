/* Lets a kernel use SpMV's formats and helpers. Include it before their headers, which would
 * declare a kernel's four functions again, for their own problem. */
#pragma once

#include <ksweep/sptrsv.h>

#undef KSWEEP_KERNEL_FUNCTIONS
#define KSWEEP_KERNEL_FUNCTIONS(Problem) struct Problem
