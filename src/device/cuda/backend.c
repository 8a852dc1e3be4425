#include "base/files.h"
#include "base/resources.h"
#include "base/text.h"
#include "device/cuda/inspect.h"
#include "device/cuda/memory.h"
#include "device/cuda/monitor.h"
#include "device/cuda/probes.h"
#include "device/cuda/recording.h"
#include "device/device.h"

#include <math.h>
#include <omp.h>

static cudaStream_t stream;
static cudaEvent_t started[MOST_REPLAYS], stopped[MOST_REPLAYS];
static cudaMemPool_t pool;
static int processors, l2_bytes;
static void *ballast; /* zeros, read to evict the caches */
static size_t ballast_bytes;
static uint64_t *device_sums;
static size_t fetch_granularity; /* of L2, as it was at first */

/* Some 30 microseconds, in which the host can enqueue what is to be timed. */
enum { HEAD_START_CYCLES = 60000 };

/* The runtime keeps the last error for this, so the calls before it need no checks of their own. */
static bool finish(GError **error) {
    cudaError_t status = cudaGetLastError(), lasting = cudaDeviceSynchronize();
    if (lasting != cudaSuccess)
        return fail_as(error, ERROR_FAULT, "the GPU faulted: %s", cudaGetErrorString(lasting));
    if (status != cudaSuccess)
        return fail_as(error, status == cudaErrorMemoryAllocation ? ERROR_MEMORY : ERROR_FAILED,
                       "a CUDA call or launch failed: %s", cudaGetErrorString(status));
    return true;
}

static char *uuid_of(const struct cudaDeviceProp *properties) {
    GString *uuid = g_string_new("GPU");
    for (int i = 0; i < 16; i++)
        g_string_append_printf(uuid, "%s%02x",
                               i == 0 || (i >= 4 && i <= 10 && i % 2 == 0) ? "-" : "",
                               (uint8_t)properties->uuid.bytes[i]);
    return g_string_free(uuid, false);
}

static json_t *describe_one(int index) {
    struct cudaDeviceProp properties = {0};
    int runtime = 0;
    cudaGetDeviceProperties(&properties, index);
    cudaRuntimeGetVersion(&runtime);
    g_autofree char *uuid = uuid_of(&properties);
    json_t *description = json_object();
    put_text(description, "name", properties.name);
    json_object_set_new(description, "target",
                        json_sprintf("sm_%d%d", properties.major, properties.minor));
    put_text(description, "uuid", uuid);
    put_number(description, "multiprocessors", properties.multiProcessorCount);
    put_number(description, "cache_bytes", properties.l2CacheSize);
    put_number(description, "memory_bytes", (double)properties.totalGlobalMem);
    json_object_set_new(description, "toolkit",
                        json_sprintf("CUDA %d.%d", runtime / 1000, runtime % 1000 / 10));
    monitor_describe(description);
    return description;
}

static json_t *describe(GError **error) {
    int count = 0, driver = 0;
    cudaError_t status = cudaGetDeviceCount(&count);
    cudaDriverGetVersion(&driver);
    if (status != cudaSuccess) {
        error_set(error, ERROR_FAILED, "%s",
                  driver ? cudaGetErrorString(status) : "there is no NVIDIA driver");
        return NULL;
    }
    json_t *devices = json_array();
    for (int index = 0; index < count; index++)
        json_array_append_new(devices, describe_one(index));
    return devices;
}

static bool open_gpu(int index, GError **error) {
    struct cudaDeviceProp properties;
    cudaError_t status = cudaSetDevice(index);
    if (status != cudaSuccess ||
        (status = cudaGetDeviceProperties(&properties, index)) != cudaSuccess)
        return fail(error, "cannot use the GPU: %s", cudaGetErrorString(status));
    processors = properties.multiProcessorCount;
    l2_bytes = properties.l2CacheSize;
    g_autofree char *uuid = uuid_of(&properties);
    int under_mps = 0;
#if CUDART_VERSION >= 12030
    cudaDeviceGetAttribute(&under_mps, cudaDevAttrMpsEnabled, index);
#endif
    monitor_open(uuid, under_mps);
    cudaDeviceGetLimit(&fetch_granularity, cudaLimitMaxL2FetchGranularity);

    /* A blocking stream, so that a launch on the default stream spoils a recording visibly. */
    cudaStreamCreate(&stream);
    for (int i = 0; i < MOST_REPLAYS; i++) {
        cudaEventCreate(&started[i]);
        cudaEventCreate(&stopped[i]);
    }
    /* Kernels are prepared many times over, and a pool makes that cheap. */
    uint64_t kept = 512 << 20;
    if (gpu_has_pools() && cudaDeviceGetDefaultMemPool(&pool, index) == cudaSuccess)
        cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept);
    ballast_bytes = (size_t)l2_bytes * 5 / 2;
    cudaMalloc(&ballast, ballast_bytes);
    cudaMemset(ballast, 0, ballast_bytes);
    cudaMalloc((void **)&device_sums, PROBE_SPANS * sizeof *device_sums);
    return finish(error);
}

/* Returns whether it had to be changed. A GPU that lacks the limit gives an error, which is
 * dropped.
 */
static bool restore_limit(enum cudaLimit limit, size_t usual) {
    size_t value = usual;
    cudaDeviceGetLimit(&value, limit);
    return value != usual && cudaDeviceSetLimit(limit, usual) == cudaSuccess;
}

/* Data that a kernel has pinned in L2 would stay there through an eviction, and through the turns
 * of other kernels. So no part of L2 is ever set aside. */
static void unpin_cache(void) {
    if (cudaPeekAtLastError() != cudaSuccess)
        return;
    if (restore_limit(cudaLimitPersistingL2CacheSize, 0))
        cudaCtxResetPersistingL2Cache();
    restore_limit(cudaLimitMaxL2FetchGranularity, fetch_granularity);
    cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow,
                           &(cudaStreamAttrValue){0});
    cudaGetLastError();
}

static void settle(int threads) {
    omp_set_num_threads(usable_processors());
    unpin_cache();
}

static double cache_bytes(void) {
    return l2_bytes;
}

static size_t available(void) {
    size_t unused = 0, total = 0;
    cudaStreamSynchronize(stream);
    if (pool)
        cudaMemPoolTrimTo(pool, 0);
    cudaMemGetInfo(&unused, &total);
    return unused;
}

static void *allocate(size_t bytes, GError **error) {
    void *memory = NULL;
    if (gpu_allocate(&memory, bytes, stream) == cudaSuccess)
        return memory;
    cudaGetLastError();
    if (finish(error))
        error_set(error, ERROR_MEMORY, "needs %s more of GPU memory, and %s is free",
                  text_bytes((double)bytes).text, text_bytes((double)available()).text);
    return NULL;
}

static void release(void *memory) {
    gpu_free(memory, stream);
}

static void copy(void *to, const void *from, size_t bytes) {
    cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream);
    cudaStreamSynchronize(stream);
}

static void fill(void *to, int byte, size_t bytes) {
    cudaMemsetAsync(to, byte, bytes, stream);
}

static void checksum(const Span *spans, size_t count, uint64_t *sums) {
    for (size_t first = 0; first < count; first += PROBE_SPANS) {
        ProbeSpans batch = {0};
        int length = (int)MIN(count - first, PROBE_SPANS);
        for (int i = 0; i < length; i++) {
            batch.words[i] = spans[first + i].start;
            batch.counts[i] = spans[first + i].bytes / 4;
        }
        fill(device_sums, 0, length * sizeof *sums);
        probe_checksum(&batch, length, device_sums, processors, stream);
        copy(sums + first, device_sums, length * sizeof *sums);
    }
}

/* By reading: a write would leave dirty lines for the timed kernel to pay for. */
static void read_ballast(void) {
    probe_read(ballast, ballast_bytes, stream);
}

static void evict(void) {
    unpin_cache();
    read_ballast();
}

/* Streaming loads never displace ordinary lines of L2. Among another kernel's leftovers, a kernel
 * that uses them, as cuSPARSE's SELL seems to, stays up to 70% slower however often it is called.
 */
static void vacate(void) {
    evict();
    probe_demote(ballast, ballast_bytes, stream);
}

static double elapsed(int index) {
    float milliseconds = NAN;
    cudaEventSynchronize(stopped[index]);
    cudaEventElapsedTime(&milliseconds, started[index], stopped[index]);
    return 1e-3 * milliseconds;
}

static double stop_clock(void) {
    cudaEventRecord(stopped[0], stream);
    return elapsed(0);
}

static double measure_bandwidth(bool writes, GError **error) {
    size_t bytes = MAX(1 << 30, (size_t)16 * l2_bytes);
    void *zeros = allocate(bytes, error);
    if (!zeros)
        return NAN;
    fill(zeros, 0, bytes);
    double least = INFINITY;
    for (int attempt = 0; attempt < 10; attempt++) {
        evict();
        cudaEventRecord(started[0], stream);
        probe_read(zeros, bytes, stream);
        least = fmin(least, stop_clock());
    }
    release(zeros);
    return finish(error) ? (double)bytes / least : NAN;
}

static double measure_peak(const Precision *precision, GError **error) {
    if (precision->tensor) /* only code for one architecture reaches that peak */
        return NAN;
    double best = 0;
    for (int attempt = 0; attempt < 6; attempt++) {
        evict();
        cudaEventRecord(started[0], stream);
        double operations = probe_arithmetic(precision->bytes / precision->parts, attempt % 2,
                                             device_sums, processors, stream);
        best = fmax(best, operations / stop_clock());
    }
    return finish(error) ? best : NAN;
}

static void *get_stream(void) {
    return stream;
}

static void *record(Call call, int count, double *host_excess, GError **error) {
    GError *refusal = NULL;
    void *recording = recording_make(stream, call, count, host_excess, &refusal);
    if (recording)
        return recording;
    if (finish(error))
        g_propagate_error(error, g_steal_pointer(&refusal));
    g_clear_error(&refusal);
    return NULL;
}

/* The eviction, or the replay before, keeps the GPU busy while the host enqueues what is timed. */
static bool replay(const Replay *replay, double *seconds, GError **error) {
    const Restore *restore = replay->restore;
    unpin_cache();
    if (replay->warms)
        cudaGraphLaunch(replay->recording, stream);
    for (int i = 0; i < replay->count; i++) {
        for (const Copy *undo = restore->copies; undo < restore->copies + restore->count; undo++)
            cudaMemcpyAsync(undo->to, undo->from, undo->bytes, cudaMemcpyDeviceToDevice, stream);
        if (replay->cold)
            read_ballast();
        else if (!replay->warms)
            probe_idle(HEAD_START_CYCLES, stream);
        cudaEventRecord(started[i], stream);
        cudaGraphLaunch(replay->recording, stream);
        cudaEventRecord(stopped[i], stream);
    }
    for (int i = 0; i < replay->count; i++)
        seconds[i] = elapsed(i);
    return finish(error);
}

/* The least difference among the times of waits that grow in steps of a few nanoseconds. */
static double measure_tick(void) {
    enum { WAITS = 64, STEP_CYCLES = 67 };
    const double rounding = 0.5e-9;
    double times[WAITS], tick = INFINITY;
    for (int i = 0; i < WAITS; i++) {
        cudaEventRecord(started[0], stream);
        probe_idle(i * STEP_CYCLES, stream);
        times[i] = stop_clock();
        for (int other = -1; other < i; other++) {
            double gap = fabs(times[i] - (other < 0 ? 0 : times[other]));
            if (gap > rounding)
                tick = fmin(tick, gap);
        }
    }
    return tick;
}

static double clock_tick(void) {
    static double tick;
    if (tick == 0)
        tick = measure_tick();
    return tick;
}

static void forget(void *recording) {
    cudaGraphExecDestroy(recording);
}

static void inspect(Call call, Metrics *metrics) {
    cudaGraph_t graph = NULL;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    call.run(call.data, 1, NULL);
    if (cudaStreamEndCapture(stream, &graph) == cudaSuccess) {
        inspect_graph(graph, metrics);
        cudaGraphDestroy(graph);
    }
    cudaGetLastError();
}

static bool count_events(const Counting *counting, GError **error) {
    bool (*count)(const Counting *counting, GError **error);
    *(void **)&count = module_symbol("cupti", "cupti_count", error);
    return count && count(counting, error);
}

const Backend *backend(void);
const Backend *backend(void) {
    static const Backend cuda = {
        .describe = describe,
        .open = open_gpu,
        .settle = settle,
        .cache_bytes = cache_bytes,
        .allocate = allocate,
        .release = release,
        .available = available,
        .copy = copy,
        .fill = fill,
        .checksum = checksum,
        .evict = evict,
        .finish = finish,
        .measure_bandwidth = measure_bandwidth,
        .measure_peak = measure_peak,
        .stream = get_stream,
        .vacate = vacate,
        .record = record,
        .replay = replay,
        .forget = forget,
        .clock_tick = clock_tick,
        .inspect = inspect,
        .count = count_events,
        .disturbances = monitor_disturbances,
        .joules = monitor_joules,
    };
    return &cuda;
}
