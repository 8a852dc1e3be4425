/* The CUDA dialect, through NVRTC. */
#include "workloads/vector/launch.h"

#include <cuda.h>
#include <nvrtc.h>

typedef struct {
    CUfunction functions[2];
    Grid grids[2];
} Launch;

#include "workloads/vector/generated.h"

static int attribute(CUdevice_attribute which) {
    CUdevice device = 0;
    int value = 0;
    cuCtxGetDevice(&device);
    cuDeviceGetAttribute(&value, which, device);
    return value;
}

static const char *architecture(void) {
    g_autofree char *option =
        g_strdup_printf("-arch=sm_%d%d", attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
                        attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
    return intern(option);
}

static char *log_of(nvrtcProgram program) {
    size_t length = 1;
    nvrtcGetProgramLogSize(program, &length);
    char *log = g_malloc0(length);
    nvrtcGetProgramLog(program, log);
    return log;
}

static GBytes *code_of(nvrtcProgram program) {
    size_t length = 1;
    nvrtcGetCUBINSize(program, &length);
    char *code = g_malloc0(length);
    nvrtcGetCUBIN(program, code);
    return g_bytes_new_take(code, length);
}

static GBytes *compile(const char *source, char **log) {
    nvrtcProgram program;
    if (nvrtcCreateProgram(&program, source, "pass.cu", 0, NULL, NULL) != NVRTC_SUCCESS)
        return NULL;
    const char *options[] = {architecture(), "-w"};
    GBytes *code = NULL;
    if (nvrtcCompileProgram(program, G_N_ELEMENTS(options), options) == NVRTC_SUCCESS)
        code = code_of(program);
    else
        *log = log_of(program);
    nvrtcDestroyProgram(&program);
    return code;
}

static void *load(GBytes *code) {
    CUmodule module = NULL;
    if (!g_bytes_get_size(code) ||
        cuModuleLoadData(&module, g_bytes_get_data(code, NULL)) != CUDA_SUCCESS)
        return NULL;
    return module;
}

static Tuning usual_tuning(const ksweep_vector *p) {
    return usual_gpu_tuning(p);
}

static void launch_prepare(ksweep_context *context, const ksweep_vector *p, Tuning tuning,
                           Launch *launch) {
    int major = 0, minor = 0;
    char target[64];
    nvrtcVersion(&major, &minor);
    g_snprintf(target, sizeof target, "NVRTC %d.%d %s", major, minor, architecture());
    plan_grids(context, p, PRECISION, tuning, attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
               launch->grids);
    CUmodule module = compiled(context, source_for_gpu(p, PRECISION, tuning, false), target,
                               (Compiler){compile, load});
    for (int i = 0; i < 2 && launch->grids[i].blocks; i++)
        cuModuleGetFunction(&launch->functions[i], module, i ? "finish" : "pass");
}

static void launch_run(ksweep_context *context, Launch *launch) {
    for (int i = 0; i < 2 && launch->grids[i].blocks; i++) {
        Grid *grid = &launch->grids[i];
        void *places[MOST_ARGUMENTS];
        const char *cause = "";
        for (int a = 0; a < grid->count; a++)
            places[a] = &grid->arguments[a].number;
        CUresult status =
            cuLaunchKernel(launch->functions[i], (unsigned)grid->blocks, 1, 1,
                           (unsigned)grid->block, 1, 1, 0, context->stream, places, NULL);
        if (status != CUDA_SUCCESS) {
            cuGetErrorString(status, &cause);
            ksweep_fail(context, "the launch failed: %s", cause);
        }
    }
}
