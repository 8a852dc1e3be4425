/* The devices of all OpenCL platforms, in one list. */
#pragma once

#include "device/opencl/opencl.h"

/* An array of cl_device_id. */
GPtrArray *opencl_devices(void);

json_t *opencl_describe(cl_device_id device);

#define OPENCL_INFO(device, what, variable) \
    clGetDeviceInfo(device, what, sizeof(variable), &(variable), NULL)
