#include "device/opencl/devices.h"

enum { MOST = 64 };

GPtrArray *opencl_devices(void) {
    GPtrArray *all = g_ptr_array_new();
    cl_platform_id platforms[MOST];
    cl_device_id devices[MOST];
    cl_uint platform_count = 0;
    clGetPlatformIDs(MOST, platforms, &platform_count);
    for (cl_uint p = 0, count; p < MIN(platform_count, MOST); p++)
        if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MOST, devices, &count) == CL_SUCCESS)
            for (cl_uint d = 0; d < MIN(count, MOST); d++)
                g_ptr_array_add(all, devices[d]);
    return all;
}

static void put_info(json_t *description, const char *key, cl_device_id device,
                     cl_device_info what) {
    char text[1024] = "";
    OPENCL_INFO(device, what, text);
    put_text(description, key, g_strstrip(text));
}

json_t *opencl_describe(cl_device_id device) {
    json_t *description = json_pack("{ss}", "target", "OpenCL");
    cl_ulong cache = 0, memory = 0;
    cl_device_type type = 0;
    cl_device_fp_config doubles = 0;
    put_info(description, "name", device, CL_DEVICE_NAME);
    put_info(description, "driver", device, CL_DRIVER_VERSION);
    put_info(description, "toolkit", device, CL_DEVICE_VERSION);
    OPENCL_INFO(device, CL_DEVICE_TYPE, type);
    OPENCL_INFO(device, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE, cache);
    OPENCL_INFO(device, CL_DEVICE_GLOBAL_MEM_SIZE, memory);
    OPENCL_INFO(device, CL_DEVICE_DOUBLE_FP_CONFIG, doubles);
    /* A GPU may report only its first level, and then nothing would be cold. */
    const cl_ulong least_cache = type & CL_DEVICE_TYPE_CPU ? 8 << 20 : 128 << 20;
    put_number(description, "cache_bytes", (double)MAX(cache, least_cache));
    put_number(description, "memory_bytes", (double)memory);
    json_object_set_new(description, "f64", json_boolean(doubles));
    return description;
}
