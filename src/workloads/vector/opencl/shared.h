/* How a kernel reaches the OpenCL backend. */
#pragma once

#include "base/files.h"
#include "device/opencl/opencl.h"

#include <ksweep/vector.h>

static inline const Opencl *opencl(void) {
    static const Opencl *shared;
    if (!shared)
        shared = module_symbol("opencl", "opencl_shared", NULL);
    return shared;
}

static inline void opencl_check(ksweep_context *context, cl_int status) {
    if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE)
        ksweep_skip(context, "the device is out of memory");
    if (status != CL_SUCCESS)
        ksweep_fail(context, "an OpenCL call gave error %d", status);
}

static inline void opencl_require_precision(ksweep_context *context) {
    if (sizeof(ksweep_value) == sizeof(double) && !opencl()->has_f64)
        ksweep_skip(context, "this device has no f64");
}
