/* A sweep from its plan to its journal: find the devices, compile, see what is left, and measure
 * it. */
#include "run/run.h"

#include "base/process.h"
#include "base/text.h"
#include "journal/sources.h"
#include "run/devices.h"
#include "run/prepare.h"
#include "run/records.h"
#include "run/scheduler.h"
#include "run/searching.h"

#include <math.h>

typedef struct {
    const RunOptions *options;
    GPtrArray *batches, *queues;
    Builds *builds;
    Recorder recorder;
    Schedule schedule;
    GHashTable *needed; /* cases that are the baseline of one that is to be measured */
    Digest plan_digest;
} Sweeping;

static void queue_free(DeviceQueue *queue) {
    g_ptr_array_unref(queue->devices);
    g_queue_clear_full(&queue->tasks, (GDestroyNotify)task_free);
    limits_free(queue->limits);
    g_free(queue);
}

static void sweeping_clear(Sweeping *sweeping) {
    schedule_end_ahead(&sweeping->schedule);
    g_ptr_array_unref(sweeping->queues);
    g_ptr_array_unref(sweeping->batches);
    g_clear_pointer(&sweeping->recorder.writer, writer_close);
    g_hash_table_unref(sweeping->recorder.announced);
    g_hash_table_unref(sweeping->needed);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sweeping, sweeping_clear)

static const json_t *queue_model(const DeviceQueue *queue) {
    return queue->devices->pdata[0];
}

/* A number is a queue of its own. A bare kind has a queue for each model, so that identical devices
 * share the cases and different ones each get all. */
static bool add_queues(GPtrArray *queues, const char *selector, GError **error) {
    int wanted;
    const char *problem;
    const DeviceKind *kind = device_parse(selector, &wanted, NULL);
    const json_t *devices = devices_of(kind, &problem);
    size_t count = json_array_size(devices);
    if (count <= (size_t)MAX(wanted, 0))
        return fail_as(error, ERROR_USAGE,
                       "the config asks for the device %s, but this machine has %s%s%s; `ksweep "
                       "list` shows its devices. Set devices = \"cpu\" to run here, or use `ksweep "
                       "submit` on a cluster",
                       selector, text_count(count, kind->name).text, *problem ? ": " : "", problem);
    for (size_t i = MAX(wanted, 0); i < (wanted < 0 ? count : (size_t)wanted + 1); i++) {
        json_t *device = json_array_get(devices, i);
        DeviceQueue *own = NULL;
        FOR_EACH(DeviceQueue, queue, queues)
            if (queue->selector == selector &&
                same(member_text(queue_model(queue), "name"), member_text(device, "name")))
                own = queue;
        if (!own)
            g_ptr_array_add(queues, own = g_memdup2(&(DeviceQueue){selector, g_ptr_array_new(),
                                                                   G_QUEUE_INIT, limits_new()},
                                                    sizeof *own));
        g_ptr_array_add(own->devices, device);
    }
    return true;
}

static bool find_devices(Sweeping *sweeping, const Plan *plan, GError **error) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    FOR_EACH(const Sweep, sweep, plan->sweeps)
        FOR_EACH(char, selector, sweep->axes[AXIS_DEVICE].values)
            if (g_hash_table_add(seen, selector) && !add_queues(sweeping->queues, selector, error))
                return false;
    return true;
}

typedef bool Visit(Sweeping *sweeping, const Batch *batch, const Case *c, DeviceQueue *queue,
                   GError **error);

static bool visit_cases(Sweeping *sweeping, Visit *visit, GError **error) {
    FOR_EACH(const Batch, batch, sweeping->batches)
        FOR_EACH(const Case, c, batch->cases)
            FOR_EACH(DeviceQueue, queue, sweeping->queues)
                if (queue->selector == c->values[AXIS_DEVICE] &&
                    !visit(sweeping, batch, c, queue, error))
                    return false;
    return true;
}

static bool want_builds(Sweeping *sweeping, const Batch *batch, const Case *c, DeviceQueue *queue,
                        GError **error) {
    FOR_EACH(const Variant, variant, c->list->variants)
        builds_get(sweeping->builds, c, variant, member_text(queue_model(queue), "target"));
    return true;
}

static bool open_journal(Sweeping *sweeping, const Plan *plan, GError **error) {
    Recorder *recorder = &sweeping->recorder;
    g_autofree char *shard =
        g_strdup_printf("%d/%d", sweeping->options->shard, sweeping->options->shards);
    if (!(recorder->writer = writer_open(sweeping->options->folder, shard, error)))
        return false;
    g_autoptr(GString) text = record_plan(plan, true);
    g_autoptr(json_t) session = record_session(plan, shard);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    FOR_EACH(const DeviceQueue, queue, sweeping->queues)
        FOR_EACH(json_t, device, queue->devices)
            if (g_hash_table_add(seen, device))
                json_array_append(json_object_get(session, "devices"), device);
    sweeping->plan_digest = digest_bytes(text->str, text->len);
    json_object_set(session, "processor", json_array_get(devices_of(CPU, NULL), 0));
    return journal_read_logs(recorder->journal, sweeping->options->folder, error) &&
           writer_begin(recorder->writer, text, session, recorder->journal->newest, error);
}

/* A file that the journal has never seen is read later, by the shard that needs it. */
static bool revise_files(Recorder *recorder, const Plan *plan, GError **error) {
    FOR_EACH(const Sweep, sweep, plan->sweeps) {
        const char *id;
        json_t *path;
        if (!recorder_revise_workload(recorder, sweep->workload, error))
            return false;
        json_object_foreach(sweep->files, id, path)
            if (!recorder_revise_file(recorder, id, json_string_value(path), error))
                return false;
        FOR_EACH(const Input, input, sweep->inputs)
            if (input->path && journal_revision(recorder->journal, input->id, NULL) &&
                g_file_test(input->path, G_FILE_TEST_EXISTS) &&
                !recorder_revise_file(recorder, input->id, input->path, error))
                return false;
    }
    return true;
}

static bool revise_sources(Sweeping *sweeping, GError **error) {
    FOR_EACH(const KernelBuild, build, builds_all(sweeping->builds))
        if (!recorder_revise_build(&sweeping->recorder, build, error))
            return false;
    return true;
}

static const char *model_name(const DeviceQueue *queue) {
    return member_text(queue_model(queue), "name");
}

static Task *task_for(const Sweeping *sweeping, const Case *c, const DeviceQueue *queue) {
    Task *task = task_new(c, queue_model(queue), sweeping->builds,
                          sweeping->recorder.writer ? JOB_MEASURE : JOB_CHECK);
    searching_recall(task, sweeping->builds, sweeping->recorder.journal);
    return task;
}

/* Which those are depends on the build of each search's first run. */
static bool want_searched_builds(Sweeping *sweeping, const Batch *batch, const Case *c,
                                 DeviceQueue *queue, GError **error) {
    if (c->list->sweep->search.tunings)
        task_free(task_for(sweeping, c, queue));
    return true;
}

static bool revise_runs(Sweeping *sweeping, const Batch *batch, const Case *c, DeviceQueue *queue,
                        GError **error) {
    if (!g_hash_table_contains(sweeping->recorder.journal->groups, c->id.text))
        return true;
    g_autoptr(Task) task = task_for(sweeping, c, queue);
    return recorder_revise_runs(&sweeping->recorder, task, model_name(queue), error);
}

static bool open_ahead(Sweeping *sweeping, const Batch *batch, const Case *c, DeviceQueue *queue,
                       GError **error) {
    if (c->device != GPU || sweeping->schedule.ahead.device)
        return true;
    g_autoptr(Task) task = task_for(sweeping, c, queue);
    for (size_t i = 0; i < task->count; i++)
        if (!*task->runs[i].build->object && !task->runs[i].build->failure)
            schedule_open_ahead(&sweeping->schedule, task, queue_model(queue));
    return true;
}

/* Whatever has changed is in the journal before anything slow begins, so that no stop leaves a row
 * standing that is out of date. */
static bool build_and_revise(Sweeping *sweeping, const Plan *plan, GError **error) {
    bool any_unbuilt;
    if (!visit_cases(sweeping, want_builds, error) ||
        !builds_look_up(sweeping->builds, &any_unbuilt, error))
        return false;
    for (;;) {
        if (!visit_cases(sweeping, want_searched_builds, error) ||
            !builds_look_up(sweeping->builds, &any_unbuilt, error) ||
            !revise_sources(sweeping, error) || !visit_cases(sweeping, revise_runs, error) ||
            !revise_files(&sweeping->recorder, plan, error))
            return false;
        if (!any_unbuilt || stop_signal())
            return true;
        if (!visit_cases(sweeping, open_ahead, error) ||
            !builds_make(sweeping->builds, sweeping->options->progress, error))
            return false;
    }
}

/* So that no speed-up spans two days. */
static bool want_baseline(Sweeping *sweeping, const Batch *batch, const Case *c, DeviceQueue *queue,
                          GError **error) {
    if (!c->against)
        return true;
    g_autoptr(Task) task = task_for(sweeping, c, queue);
    task_resume(task, sweeping->recorder.journal, model_name(queue), sweeping->options->retry);
    for (size_t i = 0; i < task->count; i++)
        if (task->runs[i].pending && *task->runs[i].build->object)
            g_hash_table_add(sweeping->needed, (Case *)c->against);
    return true;
}

/* A download that failed last time is tried again without --retry. A check takes only the first
 * size of an open-ended range. */
static bool add_task(Sweeping *sweeping, const Batch *batch, const Case *c, DeviceQueue *queue,
                     GError **error) {
    const Journal *journal = sweeping->recorder.journal;
    const Revision *file = c->input->url ? journal_revision(journal, c->input->id, NULL) : NULL;
    if (c->after && !sweeping->recorder.writer)
        return true;
    Task *task = task_for(sweeping, c, queue);
    task_resume(task, journal, model_name(queue),
                sweeping->options->retry || (file && !*file->stamp));
    if (g_hash_table_contains(sweeping->needed, c))
        task_renew(task);
    limits_learn(queue->limits, task);
    searching_open(task);
    if (!task_next(task).count && !task->searches->len) {
        task_free(task);
        return true;
    }
    task->limits = queue->limits;
    task->batch = batch;
    g_queue_push_tail(&queue->tasks, task);
    if (!c->after)
        schedule_count(&sweeping->schedule, task);
    return true;
}

/* GPUs work all at once. Any other device may be the processor, or one of those GPUs, so each has
 * the machine to itself, after them and after all downloading and compiling. */
static bool run_queues(Sweeping *sweeping, GError **error) {
    g_autoptr(GPtrArray) together = g_ptr_array_new();
    FOR_EACH(DeviceQueue, queue, sweeping->queues)
        if (starts_with(queue->selector, GPU->name))
            g_ptr_array_add(together, queue);
    bool ran = schedule_run(&sweeping->schedule, together, error);
    FOR_EACH(DeviceQueue, queue, sweeping->queues) {
        g_ptr_array_set_size(together, 0);
        g_ptr_array_add(together, queue);
        ran = ran && (!queue->tasks.length || schedule_run(&sweeping->schedule, together, error));
    }
    return ran;
}

static bool record_builds(const Sweeping *sweeping, GError **error) {
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    FOR_EACH(const KernelBuild, build, builds_all(sweeping->builds))
        if (g_hash_table_add(names, (char *)build->name) &&
            !writer_append(sweeping->recorder.writer, "build", build->provenance, error))
            return false;
    return true;
}

static bool do_what_is_left(Sweeping *sweeping, GError **error) {
    Schedule *schedule = &sweeping->schedule;
    schedule->recorder = &sweeping->recorder;
    if (stop_signal())
        return true;
    if (!visit_cases(sweeping, want_baseline, error) || !visit_cases(sweeping, add_task, error))
        return false;
    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    FOR_EACH(DeviceQueue, queue, sweeping->queues)
        for (const GList *node = queue->tasks.head; node; node = node->next)
            g_ptr_array_add(inputs, ((Task *)node->data)->c->input);
    if (!inputs->len)
        return true;
    if (sweeping->recorder.writer && !record_builds(sweeping, error))
        return false;
    fetch_inputs(inputs, schedule->progress);
    schedule->started = seconds_now();
    bool measured = run_queues(sweeping, error);
    schedule->progress(NULL, 0, 0, NAN);
    return measured;
}

static Sweeping sweeping_new(const Plan *plan, const RunOptions *options, Builds *builds,
                             Journal *journal) {
    bool split = options->shards > 1 || !options->shard;
    if (split)
        plan_split(plan, options->shards);
    return (Sweeping){options,
                      plan_batches(plan, split ? options->shard : 0),
                      g_ptr_array_new_with_free_func((GDestroyNotify)queue_free),
                      builds,
                      {journal, .folder = intern(options->folder),
                       .announced = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)},
                      {.progress = options->progress, .builds = builds},
                      g_hash_table_new(NULL, NULL)};
}

static bool read_back(const RunOptions *options, Journal *journal, GError **error) {
    return journal_read_logs(journal, options->folder, error) && journal_read_plans(journal, error);
}

static bool keep_sources(const Sweeping *sweeping, const Plan *plan, GError **error) {
    g_autoptr(GPtrArray) files = builds_files(sweeping->builds);
    g_autoptr(GHashTable) kernels = g_hash_table_new(NULL, NULL);
    g_autofree char *shard = g_strdup_printf("%d", sweeping->options->shard);
    bool in_doubt = false;
    FOR_EACH(const KernelBuild, build, builds_all(sweeping->builds))
        if (g_hash_table_add(kernels, (void *)build->variant->kernel))
            in_doubt |= !builds_sources_hold(build);
    return sources_keep(sweeping->options->folder, sweeping->plan_digest.text, shard, plan->folder,
                        files, in_doubt || stop_signal(), error);
}

bool run_plan(const Plan *plan, const RunOptions *options, Journal *journal, bool *progressed,
              GError **error) {
    g_autoptr(Builds) builds = builds_new((BuildOptions){.retry = options->retry});
    g_auto(Sweeping) sweeping = sweeping_new(plan, options, builds, journal);
    if (!find_devices(&sweeping, plan, error) || !open_journal(&sweeping, plan, error) ||
        !build_and_revise(&sweeping, plan, error) || !keep_sources(&sweeping, plan, error) ||
        !do_what_is_left(&sweeping, error))
        return false;
    *progressed = sweeping.schedule.done > 0;
    return read_back(options, journal, error);
}

bool run_announce(const Plan *plan, const RunOptions *options, Builds *builds, Journal *journal,
                  GError **error) {
    g_auto(Sweeping) sweeping = sweeping_new(plan, options, builds, journal);
    return open_journal(&sweeping, plan, error) && revise_sources(&sweeping, error) &&
           revise_files(&sweeping.recorder, plan, error) && read_back(options, journal, error);
}

static int compare_places(const void *a, const void *b, void *places) {
    const Checked *x = a, *y = b;
    int first = GPOINTER_TO_INT(g_hash_table_lookup(places, x->c));
    int second = GPOINTER_TO_INT(g_hash_table_lookup(places, y->c));
    return first != second ? first - second : (int)x->run - (int)y->run;
}

static void sort_as_planned(const Plan *plan, GArray *checked) {
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < plan->cases->len; i++)
        g_hash_table_insert(places, plan->cases->pdata[i], GUINT_TO_POINTER(i));
    g_array_sort_with_data(checked, compare_places, places);
}

GArray *run_check(const Plan *plan, Builds *builds, Progress *progress, GError **error) {
    const RunOptions options = {"", 1, 1, .progress = progress};
    g_autoptr(Journal) empty = journal_new(false);
    g_autoptr(GArray) checked = g_array_new(false, false, sizeof(Checked));
    g_auto(Sweeping) sweeping = sweeping_new(plan, &options, builds, empty);
    sweeping.recorder.checked = checked;
    if (!find_devices(&sweeping, plan, error) || !build_and_revise(&sweeping, plan, error) ||
        !do_what_is_left(&sweeping, error))
        return NULL;
    sort_as_planned(plan, checked);
    return g_steal_pointer(&checked);
}
