/* NVML comes with the driver, and not every toolkit has nvml.h, so it is loaded by name. Its
 * functions return 0 on success. */
#include "device/cuda/monitor.h"

#include "device/device.h"

#include <dlfcn.h>
#include <math.h>

/* The reasons for a lower clock that mean heat or power: the software power cap, hardware slowdown,
 * software and hardware thermal slowdown, and the power brake. */
enum { THROTTLING = 0x4 | 0x8 | 0x20 | 0x40 | 0x80 };

static struct {
    int (*init)(void);
    int (*driver_version)(char *version, unsigned length);
    int (*find)(const char *uuid, void **device);
    int (*clock_reasons)(void *device, unsigned long long *reasons);
    int (*processes)(void *device, unsigned *count, void *details);
    int (*energy)(void *device, unsigned long long *millijoules);
} nvml;
static void *gpu;
static bool has_server;

static bool load(void) {
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    return library && (*(void **)&nvml.init = dlsym(library, "nvmlInit_v2")) &&
           (*(void **)&nvml.driver_version = dlsym(library, "nvmlSystemGetDriverVersion")) &&
           (*(void **)&nvml.find = dlsym(library, "nvmlDeviceGetHandleByUUID")) &&
           (*(void **)&nvml.clock_reasons =
                dlsym(library, "nvmlDeviceGetCurrentClocksThrottleReasons")) &&
           (*(void **)&nvml.processes =
                dlsym(library, "nvmlDeviceGetComputeRunningProcesses_v3")) &&
           (*(void **)&nvml.energy = dlsym(library, "nvmlDeviceGetTotalEnergyConsumption")) &&
           nvml.init() == 0;
}

void monitor_describe(json_t *description) {
    char version[80];
    if (load() && nvml.driver_version(version, sizeof version) == 0)
        put_text(description, "driver", version);
}

void monitor_open(const char *uuid, bool under_mps) {
    has_server = under_mps;
    if (!load() || nvml.find(uuid, &gpu) != 0)
        gpu = NULL;
}

static unsigned throttling(void) {
    unsigned long long reasons = 0;
    if (!gpu || nvml.clock_reasons(gpu, &reasons) != 0)
        return DEVICE_THROTTLING_UNKNOWN;
    return reasons & THROTTLING ? DEVICE_THROTTLED : 0;
}

/* A list without this process, as in some containers, may lack others too. Under MPS it has only
 * the server. */
static unsigned sharing(void) {
    enum { LIST_TOO_SHORT = 7 };
    uint64_t details[64][4]; /* nvmlProcessInfo_t takes 24 bytes */
    unsigned count = G_N_ELEMENTS(details);
    int status = gpu ? nvml.processes(gpu, &count, details) : -1;
    if (status == LIST_TOO_SHORT || (status == 0 && count > 1))
        return DEVICE_SHARED;
    return status != 0 || count == 0 || has_server ? DEVICE_SHARING_UNKNOWN : 0;
}

unsigned monitor_disturbances(void) {
    return throttling() | sharing();
}

double monitor_joules(void) {
    unsigned long long millijoules;
    return gpu && nvml.energy(gpu, &millijoules) == 0 ? 1e-3 * (double)millijoules : NAN;
}
