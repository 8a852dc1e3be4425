/* Stands in for the CUDA module, so that the scheduling of several devices can be tested with real
 * workers anywhere. STANDIN_GPUS lists the devices' models, a letter each. They are all the CPU. */
#include "base/files.h"
#include "device/device.h"

static json_t *describe(GError **error) {
    json_t *devices = json_array();
    for (const char *model = g_getenv("STANDIN_GPUS"); *model; model++)
        json_array_append_new(devices,
                              json_pack("{ss# ss}", "name", model, 1, "target", "standin"));
    return devices;
}

/* No device opens until STANDIN_TOGETHER of them are opening, so none can go first and do it all.
 */
static bool open_together(int index, GError **error) {
    g_autofree char *mark = g_strdup_printf("opened-%d", index);
    write_file(mark, "", 0, NULL);
    for (double deadline = seconds_now() + 60; seconds_now() < deadline; g_usleep(1000)) {
        g_autoptr(GPtrArray) marks = list_folder(".", "opened-?");
        if (marks->len >= g_ascii_strtoull(g_getenv("STANDIN_TOGETHER"), NULL, 10))
            return true;
    }
    return fail(error, "the other devices' workers never started");
}

static void settle_on_one_thread(int threads) {
    cpu_backend.settle(1);
}

/* STANDIN_BUFFERS limits the allocations that are held at once, as a full device would. */
static long held;

static void *allocate(size_t bytes, GError **error) {
    const char *most = g_getenv("STANDIN_BUFFERS");
    if (most && held == g_ascii_strtoll(most, NULL, 10)) {
        error_set(error, ERROR_MEMORY, "needs %zu bytes more", bytes);
        return NULL;
    }
    held++;
    return cpu_backend.allocate(bytes, error);
}

static void release(void *memory) {
    held--;
    cpu_backend.release(memory);
}

/* With STANDIN_RECORDS it has a clock of its own, as a GPU has. A replay only repeats the calls. */
typedef struct {
    Call call;
    int count;
} Recording;

static void *record(Call call, int count, double *host_excess, GError **error) {
    *host_excess = 0;
    return g_memdup2(&(Recording){call, count}, sizeof(Recording));
}

static bool replay(const Replay *wanted, double *seconds, GError **error) {
    const Recording *recording = wanted->recording;
    for (int i = 0; i < wanted->count; i++) {
        restore_operands(&cpu_backend, wanted->restore);
        const double start = seconds_now();
        if (!recording->call.run(recording->call.data, recording->count, error))
            return false;
        seconds[i] = seconds_now() - start;
    }
    return true;
}

static double clock_tick(void) {
    return 1e-9;
}

static void inspect(Call call, Metrics *metrics) {}

const Backend *backend(void) {
    static Backend standin;
    standin = cpu_backend;
    standin.describe = describe;
    standin.open = open_together;
    standin.settle = settle_on_one_thread;
    standin.allocate = allocate;
    standin.release = release;
    if (g_getenv("STANDIN_RECORDS")) {
        standin.record = record;
        standin.replay = replay;
        standin.forget = g_free;
        standin.clock_tick = clock_tick;
        standin.inspect = inspect;
    }
    return &standin;
}
