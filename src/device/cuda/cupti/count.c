/* A GPU's counters, through CUPTI's range profiler. It is a module of its own, since a toolkit may
 * lack CUPTI, and loading that is slow. */
#include "device/device.h"

#include <cuda_runtime_api.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

/* Each of its functions takes one struct, which starts with its size. */
#define PARAMETERS(Name, ...)                          \
    (CUpti_##Name##_Params) {                          \
        CUpti_##Name##_Params_STRUCT_SIZE, __VA_ARGS__ \
    }

typedef struct {
    const Counting *counting;
    CUpti_Profiler_Host_Object *host;
    CUpti_RangeProfiler_Object *profiler;
    uint8_t *available; /* which `host` goes on reading */
    uint8_t *config, *data;
    size_t config_bytes, data_bytes;
    GError **error;
} Session;

static bool succeeds(const Session *session, CUptiResult result) {
    const char *name = "an unknown error";
    if (result == CUPTI_SUCCESS)
        return true;
    if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES)
        return fail(session->error,
                    "the GPU's driver permits them only to root; an administrator can "
                    "set NVreg_RestrictProfilingToAdminUsers=0");
    cuptiGetResultString(result, &name);
    return fail(session->error, "CUPTI gives %s", name);
}

static bool open_host(Session *session) {
    int device = 0;
    cudaGetDevice(&device);
    CUpti_Device_GetChipName_Params chip = PARAMETERS(Device_GetChipName, .deviceIndex = device);
    CUpti_Profiler_GetCounterAvailability_Params available =
        PARAMETERS(Profiler_GetCounterAvailability, NULL);
    if (!succeeds(session, cuptiProfilerInitialize(&PARAMETERS(Profiler_Initialize, NULL))) ||
        !succeeds(session, cuptiDeviceGetChipName(&chip)) ||
        !succeeds(session, cuptiProfilerGetCounterAvailability(&available)))
        return false;
    session->available = g_malloc0(available.counterAvailabilityImageSize);
    available.pCounterAvailabilityImage = session->available;
    CUpti_Profiler_Host_Initialize_Params host =
        PARAMETERS(Profiler_Host_Initialize, .profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER,
                   .pChipName = chip.pChipName, .pCounterAvailabilityImage = session->available);
    bool opened = succeeds(session, cuptiProfilerGetCounterAvailability(&available)) &&
                  succeeds(session, cuptiProfilerHostInitialize(&host));
    session->host = host.pHostObject;
    return opened;
}

static bool make_config(Session *session) {
    const Counting *counting = session->counting;
    for (size_t i = 0; i < counting->count; i++)
        if (cuptiProfilerHostConfigAddMetrics(&PARAMETERS(
                Profiler_Host_ConfigAddMetrics, .pHostObject = session->host,
                .ppMetricNames = &counting->names[i], .numMetrics = 1)) != CUPTI_SUCCESS)
            return fail(session->error,
                        "this GPU has no %s; `ncu --query-metrics-mode all` lists them",
                        counting->names[i]);
    CUpti_Profiler_Host_GetConfigImageSize_Params size =
        PARAMETERS(Profiler_Host_GetConfigImageSize, .pHostObject = session->host);
    if (!succeeds(session, cuptiProfilerHostGetConfigImageSize(&size)))
        return false;
    session->config_bytes = size.configImageSize;
    session->config = g_malloc0(size.configImageSize);
    return succeeds(session,
                    cuptiProfilerHostGetConfigImage(&PARAMETERS(
                        Profiler_Host_GetConfigImage, .pHostObject = session->host,
                        .configImageSize = size.configImageSize, .pConfigImage = session->config)));
}

static bool open_profiler(Session *session) {
    CUpti_RangeProfiler_Enable_Params enable = PARAMETERS(RangeProfiler_Enable, NULL);
    cuCtxGetCurrent(&enable.ctx);
    if (!succeeds(session, cuptiRangeProfilerEnable(&enable)))
        return false;
    session->profiler = enable.pRangeProfilerObject;
    CUpti_RangeProfiler_GetCounterDataSize_Params size =
        PARAMETERS(RangeProfiler_GetCounterDataSize, .pRangeProfilerObject = session->profiler,
                   .pMetricNames = session->counting->names, .numMetrics = session->counting->count,
                   .maxNumOfRanges = 1, .maxNumRangeTreeNodes = 1);
    if (!succeeds(session, cuptiRangeProfilerGetCounterDataSize(&size)))
        return false;
    session->data_bytes = size.counterDataSize;
    session->data = g_malloc0(size.counterDataSize);
    return succeeds(
        session,
        cuptiRangeProfilerCounterDataImageInitialize(&PARAMETERS(
            RangeProfiler_CounterDataImage_Initialize, .pRangeProfilerObject = session->profiler,
            .counterDataSize = size.counterDataSize, .pCounterData = session->data)));
}

/* `end` says which pass comes next. */
static bool make_pass(const Session *session, CUpti_RangeProfiler_Stop_Params *end) {
    const Counting *counting = session->counting;
    CUpti_RangeProfiler_Object *profiler = session->profiler;
    CUpti_RangeProfiler_SetConfig_Params config =
        PARAMETERS(RangeProfiler_SetConfig, .pRangeProfilerObject = profiler,
                   .configSize = session->config_bytes, .pConfig = session->config,
                   .counterDataImageSize = session->data_bytes, .pCounterDataImage = session->data,
                   .range = CUPTI_UserRange, .replayMode = CUPTI_UserReplay, .maxRangesPerPass = 1,
                   .numNestingLevels = 1, .minNestingLevel = 1, .passIndex = end->passIndex,
                   .targetNestingLevel = (uint16_t)end->targetNestingLevel);
    return counting->before.run(counting->before.data, 1, session->error) &&
           succeeds(session, cuptiRangeProfilerSetConfig(&config)) &&
           succeeds(session,
                    cuptiRangeProfilerStart(&PARAMETERS(RangeProfiler_Start, NULL, profiler))) &&
           succeeds(session, cuptiRangeProfilerPushRange(
                                 &PARAMETERS(RangeProfiler_PushRange, NULL, profiler, "call"))) &&
           counting->call.run(counting->call.data, 1, session->error) &&
           succeeds(session, cuptiRangeProfilerPopRange(
                                 &PARAMETERS(RangeProfiler_PopRange, NULL, profiler))) &&
           succeeds(session, cuptiRangeProfilerStop(end));
}

static bool count_all(Session *session) {
    if (!open_host(session) || !make_config(session) || !open_profiler(session))
        return false;
    CUpti_RangeProfiler_Stop_Params end =
        PARAMETERS(RangeProfiler_Stop, NULL, session->profiler, .targetNestingLevel = 1);
    while (!end.isAllPassSubmitted)
        if (!make_pass(session, &end))
            return false;
    return succeeds(session, cuptiRangeProfilerDecodeData(
                                 &PARAMETERS(RangeProfiler_DecodeData, NULL, session->profiler))) &&
           succeeds(session, cuptiProfilerHostEvaluateToGpuValues(&PARAMETERS(
                                 Profiler_Host_EvaluateToGpuValues, .pHostObject = session->host,
                                 .pCounterDataImage = session->data,
                                 .counterDataImageSize = session->data_bytes,
                                 .ppMetricNames = session->counting->names,
                                 .numMetrics = session->counting->count,
                                 .pMetricValues = session->counting->values)));
}

bool cupti_count(const Counting *counting, GError **error);
bool cupti_count(const Counting *counting, GError **error) {
    Session session = {counting, .error = error};
    bool counted = count_all(&session);
    if (session.profiler)
        cuptiRangeProfilerDisable(&PARAMETERS(RangeProfiler_Disable, NULL, session.profiler));
    if (session.host)
        cuptiProfilerHostDeinitialize(&PARAMETERS(Profiler_Host_Deinitialize, NULL, session.host));
    g_free(session.available);
    g_free(session.config);
    g_free(session.data);
    return counted;
}
