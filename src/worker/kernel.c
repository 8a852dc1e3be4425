#include "worker/kernel.h"

#include "build/tools.h"
#include "worker/conduct.h"
#include "worker/judge.h"

#include <math.h>

/* Of a run's time, for checks beyond those that it must have. */
static const double FREE_CHECKING = 1e-3, CHECKING_SHARE = 0.1;

void trial_settle(const Trial *trial) {
    bench_of(trial)->backend->settle((int)trial->job->threads);
}

bool trial_load(Trial *trial, DataSet data) {
    bool any_in = false;
    FOR_EACH(const Entry, entry, trial->entries)
        any_in |= !entry->out;
    if (!any_in || trial_is_over(trial))
        return false;
    g_autoptr(GError) error = NULL;
    activity_begin(trial->activity, ACTOR_HARNESS, "filling the operands");
    if (bench_load(bench_of(trial), data, &error))
        return true;
    trial_withdraw_all(trial, error);
    return false;
}

bool kernel_load(Trial *trial, Entry *entry, GError **error) {
    const Calling *calling = calling_of(trial);
    Bench *bench = calling->bench;
    Instance *instance = instance_new(trial->job, entry->run, bench, error);
    if (!instance)
        return false;
    const Timer timer = {.backend = bench->backend,
                         .call = instance_call(instance),
                         .cold = calling->cold,
                         .recorded = calling->recorded,
                         .restore = &bench->restore,
                         .calls = 1};
    entry->state =
        g_memdup2(&(LoadedKernel){instance, timer, .prepare_s = NAN}, sizeof(LoadedKernel));
    return true;
}

bool kernel_prepare(Trial *trial, Entry *entry, GError **error) {
    LoadedKernel *kernel = kernel_of(entry);
    double seconds;
    trial_settle(trial);
    if (!instance_prepare(kernel->instance, &seconds, error))
        return false;
    if (bench_of(trial)->loaded.kind != KSWEEP_EXACT) {
        kernel->prepares++;
        kernel->prepare_s = fmin(kernel->prepare_s, seconds); /* the first may load a library */
        metrics_set(&entry->result->metrics, METRIC_MEMORY, "",
                    instance_memory_bytes(kernel->instance));
    }
    /* Its first call may compile it, and try many tunings on the operands. */
    if (kernel->is_warm || !entry_is_python(entry))
        return true;
    kernel->is_warm = true;
    activity_begin(trial->activity, entry->index, "the first call");
    return kernel_call(trial, entry, error);
}

bool kernel_release(Trial *trial, Entry *entry, GError **error) {
    trial_settle(trial);
    timer_unbind(&kernel_of(entry)->timer);
    instance_release(kernel_of(entry)->instance);
    return bench_of(trial)->backend->finish(error);
}

void kernel_describe(Entry *entry) {
    const LoadedKernel *kernel = kernel_of(entry);
    const Remarks *remarks = instance_remarks(kernel->instance);
    Result *result = entry->result;
    g_auto(GStrv) words = g_strsplit(remarks->flags, " ", -1);
    for (char **word = words; *word; word++)
        result->flags = flags_add(result->flags, *word);
    result->note = intern(remarks->note);
    entry_note(entry, kernel->timing_note);
    metrics_set_all(&result->metrics, &remarks->metrics);
    metrics_set(&result->metrics, METRIC_PREPARE, "", kernel->prepare_s);
    metrics_set(&result->metrics, METRIC_ERROR, "", kernel->error);
}

static void note_place(Result *result, const char *exception) {
    SourcePlace place = tool_error_place(exception);
    if (place.file && g_str_has_suffix(place.file, ".py")) {
        result->fault.file = place.file;
        result->fault.line = place.line;
    }
}

/* However it failed, it must not spoil the next kernel; and damage is the better reason. */
void kernel_withdraw(Trial *trial, Entry *entry, GError **error) {
    g_autofree LoadedKernel *kernel = g_steal_pointer(&entry->state);
    if (*error && error_is(*error, ERROR_FAILED) && entry_is_python(entry))
        note_place(entry->result, (*error)->message);
    if (!kernel)
        return;
    GError *damage = NULL;
    if (!instance_check_guards(kernel->instance, &damage)) {
        g_clear_error(error);
        *error = damage;
    }
    if (*error && error_is(*error, ERROR_FAULT))
        return;
    metrics_clear(&entry->result->metrics);
    if (kernel->error > 1)
        metrics_set(&entry->result->metrics, METRIC_ERROR, "", kernel->error);
    entry->result->note = intern(instance_remarks(kernel->instance)->note);
    activity_begin(trial->activity, entry->index, "release");
    timer_unbind(&kernel->timer);
    instance_free(kernel->instance);
    bench_of(trial)->backend->finish(NULL);
    trial->group->worn = *error && !conduct_threads_sleep(trial, entry, NULL);
}

bool kernel_record(Entry *entry, int calls, GError **error) {
    kernel_of(entry)->timer.calls = calls;
    return timer_bind(&kernel_of(entry)->timer, error);
}

void trial_time_by_wall(Trial *trial, const Entry *cause, const char *reason) {
    g_autofree char *note = g_strdup_printf(
        "it cannot be recorded, so the host's clock times all kernels of this case: %s", reason);
    kernel_of(cause)->timing_note = intern(note);
    calling_of(trial)->recorded = false;
    FOR_EACH(const Entry, entry, trial->entries)
        if (kernel_of(entry)) {
            timer_unbind(&kernel_of(entry)->timer);
            kernel_of(entry)->timer.recorded = false;
        }
}

static Claims claims_of(const Entry *entry) {
    return (Claims){fmax(entry->run->allowed_error, 0),
                    instance_remarks(kernel_of(entry)->instance)->flags};
}

static bool judge_anew(Trial *trial, Entry *entry, Digest identity, const char *when,
                       GError **error) {
    Bench *bench = bench_of(trial);
    Verdict verdict;
    bool right = judge_outputs(bench, identity, claims_of(entry), &verdict, error);
    if (right || bench->loaded.kind != KSWEEP_PRECISE)
        kernel_of(entry)->error = fmax(kernel_of(entry)->error, verdict.error);
    if (right && bench->loaded.kind == KSWEEP_TIMED)
        metrics_set_all(&entry->result->metrics, &verdict.metrics);
    metrics_clear(&verdict.metrics);
    if (right || !error_is(*error, ERROR_WRONG))
        return right;
    entry->result->fault = verdict.fault;
    return fail_within(error, "%s", when);
}

/* A workload that reports metrics from its check must see each kernel's output. */
static bool reports_metrics(const Bench *bench) {
    const ksweep_workload *plugin = bench->problem->request.plugin;
    return plugin->check && plugin->metrics && !plugin->raw;
}

bool kernel_judge(Trial *trial, Entry *entry, const char *when, GError **error) {
    Bench *bench = bench_of(trial);
    LoadedKernel *kernel = kernel_of(entry);
    if (!instance_finish(kernel->instance, error) ||
        !instance_check_guards(kernel->instance, error))
        return false;
    Digest identity = judge_identify(bench, claims_of(entry));
    if (!reports_metrics(bench) && judge_has_passed(bench, identity, &kernel->error))
        return true;
    return judge_anew(trial, entry, identity, when, error);
}

bool kernel_judge_again(Trial *trial, Entry *entry, const char *when, GError **error) {
    LoadedKernel *kernel = kernel_of(entry);
    if (!instance_finish(kernel->instance, error))
        return false;
    Digest identity = judge_identify(bench_of(trial), claims_of(entry));
    bool is_affordable = trial->job->kind == JOB_CHECK ||
                         kernel->checking < FREE_CHECKING + CHECKING_SHARE * entry->spent;
    if (judge_has_passed(bench_of(trial), identity, &kernel->error) || !is_affordable)
        return true;
    double start = seconds_now();
    bool right = judge_anew(trial, entry, identity, when, error);
    kernel->checking += seconds_now() - start;
    return right;
}

bool kernel_call(Trial *trial, Entry *entry, GError **error) {
    Bench *bench = bench_of(trial);
    const Call *call = &kernel_of(entry)->timer.call;
    bench_poison(bench);
    if (!bench->backend->finish(error))
        return false;
    activity_begin(trial->activity, entry->index, trial->activity->step);
    double start = seconds_now();
    bool ran = call->run(call->data, 1, error) && bench->backend->finish(error);
    if (!entry->samples->len)
        entry->time.value = fmin(entry->time.value, seconds_now() - start);
    return ran;
}

bool kernel_call_and_judge(Trial *trial, Entry *entry, const char *when, GError **error) {
    trial_settle(trial);
    return kernel_call(trial, entry, error) && kernel_judge(trial, entry, when, error);
}
