#include "worker/profile.h"

#include "device/counters.h"

#include <math.h>

/* A user's kernel that is timed by the host may not survive being recorded. */
static bool find_resources(Trial *trial, Entry *entry, GError **error) {
    const Bench *bench = bench_of(trial);
    if (bench->guards && (calling_of(trial)->recorded || entry->run->built_in))
        bench->backend->inspect(kernel_of(entry)->timer.call, &entry->result->metrics);
    return bench->backend->finish(error);
}

/* As before a sample. */
static bool get_ready(void *data, int count, GError **error) {
    const Timer *timer = data;
    if (!timer->cold && !timer->call.run(timer->call.data, 1, error))
        return false;
    restore_operands(timer->backend, timer->restore);
    if (timer->cold)
        timer->backend->evict();
    return timer->backend->finish(error);
}

static GPtrArray *counters_of(const Trial *trial) {
    g_auto(GStrv) all = g_strsplit(trial->job->settings.measure.counters, " ", -1);
    GPtrArray *names = g_ptr_array_new();
    for (char **name = all; *name; name++)
        if (counter_is_for_gpu(*name) != bench_of(trial)->backend->host_memory)
            g_ptr_array_add(names, (char *)intern(*name));
    return names;
}

static bool count_events(Trial *trial, Entry *entry, GError **error) {
    const Backend *backend = bench_of(trial)->backend;
    Timer *timer = &kernel_of(entry)->timer;
    g_autoptr(GPtrArray) names = counters_of(trial);
    if (!names->len || entry->run->reference)
        return true;
    g_autofree double *values = g_new(double, names->len);
    const Counting counting = {(const char **)names->pdata,
                               names->len,
                               {get_ready, timer},
                               timer->call,
                               backend->host_memory ? (int)entry->result->calls : 1,
                               values};
    g_autoptr(GError) problem = NULL;
    trial_settle(trial);
    calling_of(trial)->has_counted = true;
    for (guint i = 0; i < names->len; i++)
        values[i] = NAN;
    if (!backend->count(&counting, &problem)) {
        g_autofree char *text = g_strconcat("some counters stay empty: ", problem->message, NULL);
        trial->group->notice = intern(text);
    }
    for (guint i = 0; i < names->len; i++)
        metrics_set(&entry->result->metrics, counter_column(names->pdata[i]), "", values[i]);
    return backend->finish(error);
}

void profile_kernels(Trial *trial) {
    if (bench_of(trial)->backend->inspect)
        trial_step_all(trial, "finding its resources", find_resources);
    if (bench_of(trial)->backend->count)
        trial_step_all(trial, "counting events", count_events);
}
