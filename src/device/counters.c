#include "device/counters.h"

#include "base/files.h"
#include "base/text.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef struct {
    const char *name;
    uint32_t type;
    uint64_t code;
} Event;

#define LOADS(cache, result) \
    PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_RESULT_##result << 16

static const Event events[] = {
    {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    {"cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"stalled-cycles-frontend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND},
    {"stalled-cycles-backend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND},
    {"L1-dcache-loads", LOADS(L1D, ACCESS)},
    {"L1-dcache-load-misses", LOADS(L1D, MISS)},
    {"LLC-loads", LOADS(LL, ACCESS)},
    {"LLC-load-misses", LOADS(LL, MISS)},
    {"dTLB-load-misses", LOADS(DTLB, MISS)},
    {"page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"task-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
    {0},
};

static bool find_event(const char *name, Event *event, GError **error) {
    if (g_regex_match_simple("^r[0-9a-fA-F]{1,16}$", name, G_REGEX_RAW, 0)) {
        *event = (Event){name, PERF_TYPE_RAW, g_ascii_strtoull(name + 1, NULL, 16)};
        return true;
    }
    const Event *found = find_named(events, "counter", name, error);
    if (found)
        *event = *found;
    return found != NULL;
}

bool counter_check(const char *name, GError **error) {
    Event event;
    if (!counter_is_for_gpu(name))
        return find_event(name, &event, error);
    return g_regex_match_simple("^[a-z]\\w*(\\.\\w+)+$", name, G_REGEX_RAW, 0) ||
           fail(error, "a GPU's counter is named in full, as in dram__bytes_read.sum");
}

const char *counter_column(const char *name) {
    g_autofree char *column = g_strdelimit(g_strdup(name), ".-", '_');
    return intern(column);
}

static void close_descriptor(void *descriptor) {
    close(*(int *)descriptor);
}

/* One for each of the process's threads. */
static bool open_counters(const Event *event, GArray *descriptors, GError **error) {
    g_autoptr(GPtrArray) threads = list_folder("/proc/self/task", "*");
    struct perf_event_attr wanted = {.type = event->type,
                                     .size = sizeof wanted,
                                     .config = event->code,
                                     .disabled = true,
                                     .inherit = true,
                                     .exclude_kernel = true,
                                     .exclude_hv = true};
    FOR_EACH(const char, path, threads) {
        pid_t thread = (pid_t)g_ascii_strtoll(strrchr(path, '/') + 1, NULL, 10);
        int descriptor =
            (int)syscall(SYS_perf_event_open, &wanted, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
        if (descriptor >= 0)
            g_array_append_val(descriptors, descriptor);
        else if (errno == EACCES || errno == EPERM)
            return fail(error,
                        "perf is not permitted here; see /proc/sys/kernel/perf_event_paranoid");
        else if (errno != ESRCH)
            return fail(error, "this machine cannot count %s", event->name);
    }
    return true;
}

static void switch_counters(const GArray *descriptors, unsigned long request) {
    for (guint i = 0; i < descriptors->len; i++)
        ioctl(g_array_index(descriptors, int, i), request, 0);
}

static bool count_one(const Counting *counting, size_t index, GError **error) {
    g_autoptr(GArray) descriptors = g_array_new(false, false, sizeof(int));
    g_array_set_clear_func(descriptors, close_descriptor);
    Event event;
    if (!find_event(counting->names[index], &event, error) ||
        !open_counters(&event, descriptors, error) ||
        !counting->before.run(counting->before.data, 1, error))
        return false;
    switch_counters(descriptors, PERF_EVENT_IOC_ENABLE);
    bool ran = counting->call.run(counting->call.data, counting->calls, error);
    switch_counters(descriptors, PERF_EVENT_IOC_DISABLE);
    uint64_t total = 0;
    for (guint i = 0; i < descriptors->len; i++) {
        uint64_t count;
        if (read(g_array_index(descriptors, int, i), &count, sizeof count) == sizeof count)
            total += count;
    }
    if (ran)
        counting->values[index] = (double)total / counting->calls;
    return ran;
}

/* Each has a pass of its own, so that none must share the hardware. */
bool counters_count_on_cpu(const Counting *counting, GError **error) {
    bool all = true;
    for (size_t i = 0; i < counting->count; i++)
        all &= count_one(counting, i, all ? error : NULL);
    return all;
}
