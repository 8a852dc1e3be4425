/* What the OpenCL backend shares with the kernels that run on it.
 *
 * The core counts in addresses, and OpenCL in buffers. So each buffer gets a range of host
 * addresses that nothing else has and nobody may touch, and `locate` leads back from one. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include "base/base.h"

#include <CL/cl.h>

typedef struct {
    cl_mem buffer;
    size_t offset; /* in bytes */
} OpenclPlace;

typedef struct {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    const char *identity; /* of the device and its driver */
    bool has_f64;
    cl_uint units;
    size_t largest_group;
    OpenclPlace (*locate)(const void *address);
    cl_program (*build)(const char *source, char **log); /* NULL on failure */
} Opencl;

extern Opencl opencl_shared;
