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

/* A case, on a device model that is to run it. */
typedef struct {
    const Case *c;
    const Batch *batch;
    DeviceQueue *queue;
    Task *task; /* made when it is first asked for, and then handed to the queue */
} Placement;

typedef struct {
    const RunOptions *options;
    GPtrArray *batches, *queues, *placements;
    Builds *builds;
    Recorder recorder;
    Schedule schedule;
    Digest plan_digest;
} Sweeping;

static void placement_free(Placement *placement) {
    g_clear_pointer(&placement->task, task_free);
    g_free(placement);
}

static void queue_free(DeviceQueue *queue) {
    g_ptr_array_unref(queue->devices);
    g_queue_clear_full(&queue->tasks, (GDestroyNotify)task_free);
    limits_free(queue->limits);
    g_hash_table_unref(queue->winners);
    g_free(queue);
}

static void sweeping_clear(Sweeping *sweeping) {
    schedule_end_ahead(&sweeping->schedule);
    g_ptr_array_unref(sweeping->placements);
    g_ptr_array_unref(sweeping->queues);
    g_ptr_array_unref(sweeping->batches);
    g_clear_pointer(&sweeping->recorder.writer, writer_close);
    g_hash_table_unref(sweeping->recorder.announced);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sweeping, sweeping_clear)

static const json_t *queue_model(const DeviceQueue *queue) {
    return queue->devices->pdata[0];
}

static const char *model_name(const DeviceQueue *queue) {
    return member_text(queue_model(queue), "name");
}

static void add_to_queue(GPtrArray *queues, const char *selector, json_t *device) {
    FOR_EACH(DeviceQueue, queue, queues)
        if (queue->selector == selector && same(model_name(queue), member_text(device, "name"))) {
            g_ptr_array_add(queue->devices, device);
            return;
        }
    DeviceQueue *queue = g_new(DeviceQueue, 1);
    *queue = (DeviceQueue){
        .selector = selector,
        .devices = g_ptr_array_new(),
        .tasks = G_QUEUE_INIT,
        .limits = limits_new(),
        .pace = pace_new(),
        .winners = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref)};
    g_ptr_array_add(queue->devices, device);
    g_ptr_array_add(queues, queue);
}

/* "gpu:1" is a queue of its own. "gpu" has a queue for each model, so that identical devices share
 * the cases and different ones each get all. */
static bool add_queues(GPtrArray *queues, const char *selector, GError **error) {
    int wanted; /* negative for all */
    const char *problem;
    const DeviceKind *kind = device_parse(selector, &wanted, NULL);
    const json_t *devices = devices_of(kind, &problem);
    const int count = (int)json_array_size(devices);
    if (count == 0 || wanted >= count)
        return fail_as(error, ERROR_USAGE,
                       "the config asks for the device %s, but this machine has %s%s%s; `ksweep "
                       "list` shows its devices. Set devices = \"cpu\" to run here, or use `ksweep "
                       "submit` on a cluster",
                       selector, text_count(count, kind->name).text, *problem ? ": " : "", problem);
    for (int i = 0; i < count; i++)
        if (wanted < 0 || i == wanted)
            add_to_queue(queues, selector, json_array_get(devices, i));
    return true;
}

static bool place_on_devices(Sweeping *sweeping, const Plan *plan, GError **error) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    FOR_EACH(const Sweep, sweep, plan->sweeps)
        FOR_EACH(char, selector, sweep->axes[AXIS_DEVICE].values)
            if (g_hash_table_add(seen, selector) && !add_queues(sweeping->queues, selector, error))
                return false;
    FOR_EACH(const Batch, batch, sweeping->batches)
        FOR_EACH(const Case, c, batch->cases)
            FOR_EACH(DeviceQueue, queue, sweeping->queues) {
                const Placement placement = {c, batch, queue};
                if (queue->selector == c->values[AXIS_DEVICE])
                    g_ptr_array_add(sweeping->placements, g_memdup2(&placement, sizeof placement));
            }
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

static bool is_check(const Sweeping *sweeping) {
    return !sweeping->recorder.writer;
}

static Task *task_of(const Sweeping *sweeping, Placement *placement) {
    if (placement->task)
        return placement->task;
    const JobKind kind = is_check(sweeping) ? JOB_CHECK : JOB_MEASURE;
    Task *task = task_new(placement->c, queue_model(placement->queue), sweeping->builds, kind);
    task->batch = placement->batch;
    task->limits = placement->queue->limits;
    task->pace = &placement->queue->pace;
    task->winners = placement->queue->winners;
    searching_recall(task, sweeping->builds, sweeping->recorder.journal);
    return placement->task = task;
}

/* A task has the fingerprints that its builds gave when it was made. */
static void forget_tasks(const Sweeping *sweeping) {
    FOR_EACH(Placement, placement, sweeping->placements)
        g_clear_pointer(&placement->task, task_free);
}

static void want_planned_builds(const Sweeping *sweeping) {
    FOR_EACH(const Placement, placement, sweeping->placements) {
        const char *target = member_text(queue_model(placement->queue), "target");
        FOR_EACH(const Variant, variant, placement->c->list->variants)
            builds_get(sweeping->builds, placement->c, variant, target);
    }
}

/* Which tunings a search has tried before depends on the build of its first run. Making the task
 * asks for their builds. */
static void want_searched_builds(const Sweeping *sweeping) {
    FOR_EACH(Placement, placement, sweeping->placements)
        if (placement->c->list->sweep->search.tunings)
            task_of(sweeping, placement);
    forget_tasks(sweeping);
}

static bool revise_runs(Sweeping *sweeping, GError **error) {
    FOR_EACH(Placement, placement, sweeping->placements)
        if (g_hash_table_contains(sweeping->recorder.journal->groups, placement->c->id.text) &&
            !recorder_revise_runs(&sweeping->recorder, task_of(sweeping, placement),
                                  model_name(placement->queue), error))
            return false;
    return true;
}

static bool awaits_compiler(const Task *task) {
    for (const RunState *run = task->runs; run < task->runs + task->count; run++)
        if (!*run->build->object && !run->build->failure)
            return true;
    return false;
}

static void open_gpu_ahead(Sweeping *sweeping) {
    FOR_EACH(Placement, placement, sweeping->placements) {
        if (sweeping->schedule.ahead.device)
            return;
        if (placement->c->device == GPU && awaits_compiler(task_of(sweeping, placement)))
            schedule_open_ahead(&sweeping->schedule, placement->task,
                                queue_model(placement->queue));
    }
}

/* Whatever has changed is in the journal before anything slow begins, so that no stop leaves a row
 * standing that is out of date. */
static bool build_and_revise(Sweeping *sweeping, const Plan *plan, GError **error) {
    want_planned_builds(sweeping);
    if (!builds_look_up(sweeping->builds, error))
        return false;
    for (;;) {
        want_searched_builds(sweeping);
        if (!builds_look_up(sweeping->builds, error) || !revise_sources(sweeping, error) ||
            !revise_runs(sweeping, error) || !revise_files(&sweeping->recorder, plan, error))
            return false;
        if (!builds_are_wanted(sweeping->builds) || stop_signal())
            return true;
        open_gpu_ahead(sweeping);
        if (!builds_make(sweeping->builds, sweeping->options->progress, error))
            return false;
        forget_tasks(sweeping);
    }
}

/* A download that failed last time is tried again without --retry. */
static void resume(const Sweeping *sweeping, Placement *placement) {
    const Journal *journal = sweeping->recorder.journal;
    const Input *input = placement->c->input;
    const Revision *file = input->url ? journal_revision(journal, input->id, NULL) : NULL;
    const bool download_failed = file && !*file->stamp;
    task_resume(task_of(sweeping, placement), journal, model_name(placement->queue),
                sweeping->options->retry || download_failed);
}

static bool has_run_to_measure(const Task *task) {
    for (const RunState *run = task->runs; run < task->runs + task->count; run++)
        if (run->pending && *run->build->object)
            return true;
    return false;
}

/* A baseline on another device is measured again too, so that no speed-up spans two days. */
static void renew_baselines(const Sweeping *sweeping) {
    g_autoptr(GHashTable) needed = g_hash_table_new(NULL, NULL);
    FOR_EACH(const Placement, placement, sweeping->placements)
        if (placement->c->against && has_run_to_measure(placement->task))
            g_hash_table_add(needed, (Case *)placement->c->against);
    FOR_EACH(const Placement, placement, sweeping->placements)
        if (g_hash_table_contains(needed, placement->c))
            task_renew(placement->task);
}

/* The later sizes of an open-ended range are counted as they are reached. A check takes none. */
static void queue_if_unfinished(Sweeping *sweeping, Placement *placement) {
    g_autoptr(Task) task = g_steal_pointer(&placement->task);
    const bool is_later_size = task->c->after != NULL;
    if (is_later_size && is_check(sweeping))
        return;
    limits_learn(task->limits, task);
    searching_open(task);
    if (!task_next(task).count && !task->searches->len)
        return;
    if (!is_later_size)
        sweeping->schedule.total += task->pending;
    g_queue_push_tail(&placement->queue->tasks, g_steal_pointer(&task));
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
    schedule->queues = sweeping->queues;
    if (stop_signal())
        return true;
    FOR_EACH(Placement, placement, sweeping->placements)
        resume(sweeping, placement);
    renew_baselines(sweeping);
    FOR_EACH(Placement, placement, sweeping->placements)
        queue_if_unfinished(sweeping, placement);
    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    FOR_EACH(DeviceQueue, queue, sweeping->queues)
        for (const GList *node = queue->tasks.head; node; node = node->next)
            g_ptr_array_add(inputs, ((Task *)node->data)->c->input);
    if (!inputs->len)
        return true;
    if (!is_check(sweeping) && !record_builds(sweeping, error))
        return false;
    fetch_inputs(inputs, schedule->progress);
    bool measured = run_queues(sweeping, error);
    schedule->progress(NULL, 0, 0, NAN);
    return measured;
}

static Sweeping sweeping_new(const Plan *plan, const RunOptions *options, Builds *builds,
                             Journal *journal) {
    const bool is_split = options->shards > 1 || !options->shard;
    if (is_split)
        plan_split(plan, options->shards);
    const int shard = is_split ? options->shard : 0;
    return (Sweeping){
        .options = options,
        .batches = plan_batches(plan, shard),
        .queues = g_ptr_array_new_with_free_func((GDestroyNotify)queue_free),
        .placements = g_ptr_array_new_with_free_func((GDestroyNotify)placement_free),
        .builds = builds,
        .recorder = {.journal = journal,
                     .folder = intern(options->folder),
                     .announced = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)},
        .schedule = {.progress = options->progress, .builds = builds}};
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
    if (!place_on_devices(&sweeping, plan, error) || !open_journal(&sweeping, plan, error) ||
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
    if (!place_on_devices(&sweeping, plan, error) || !build_and_revise(&sweeping, plan, error) ||
        !do_what_is_left(&sweeping, error))
        return NULL;
    sort_as_planned(plan, checked);
    return g_steal_pointer(&checked);
}
