/* A sweep from its plan to its journal: find the devices, compile, see what is left, and measure
 * it. */
#include "run/run.h"

#include "base/process.h"
#include "base/text.h"
#include "run/devices.h"
#include "run/prepare.h"
#include "run/records.h"
#include "run/scheduler.h"

#include <math.h>

typedef struct {
    const RunOptions *options;
    GPtrArray *batches, *lanes;
    Builds *builds;
    Schedule schedule;
    GHashTable *needed; /* cases that are the baseline of one that is to be measured */
} Sweeping;

static void lane_free(Lane *lane) {
    g_ptr_array_unref(lane->devices);
    g_queue_clear_full(&lane->tasks, g_free);
    limits_free(lane->limits);
    g_free(lane);
}

static void sweeping_clear(Sweeping *sweeping) {
    g_ptr_array_unref(sweeping->lanes);
    g_ptr_array_unref(sweeping->batches);
    g_clear_pointer(&sweeping->schedule.writer, writer_close);
    g_hash_table_unref(sweeping->schedule.announced);
    g_hash_table_unref(sweeping->needed);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sweeping, sweeping_clear)

static const json_t *lane_model(const Lane *lane) {
    return lane->devices->pdata[0];
}

/* A number is a lane of its own. A bare kind has a lane for each model, so that identical devices
 * share the cases and different ones each get all. */
static bool add_lanes(GPtrArray *lanes, const char *selector, GError **error) {
    int wanted;
    const char *problem;
    const DeviceKind *kind = device_parse(selector, &wanted, NULL);
    const json_t *devices = devices_of(kind, &problem);
    size_t count = json_array_size(devices);
    if (count <= (size_t)MAX(wanted, 0))
        return fail_as(error, ERROR_USAGE,
                       "the config asks for the device %s, but this machine has %s%s%s; `ksweep "
                       "list` shows its devices",
                       selector, text_count(count, kind->name).text, *problem ? ": " : "", problem);
    for (size_t i = MAX(wanted, 0); i < (wanted < 0 ? count : (size_t)wanted + 1); i++) {
        json_t *device = json_array_get(devices, i);
        Lane *own = NULL;
        FOR_EACH(Lane, lane, lanes)
            if (lane->selector == selector &&
                same(member_text(lane_model(lane), "name"), member_text(device, "name")))
                own = lane;
        if (!own)
            g_ptr_array_add(lanes, own = g_memdup2(&(Lane){selector, g_ptr_array_new(),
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
            if (g_hash_table_add(seen, selector) && !add_lanes(sweeping->lanes, selector, error))
                return false;
    return true;
}

typedef bool Visit(Sweeping *sweeping, const Batch *batch, const Case *c, Lane *lane,
                   GError **error);

static bool visit_cases(Sweeping *sweeping, Visit *visit, GError **error) {
    FOR_EACH(const Batch, batch, sweeping->batches)
        FOR_EACH(const Case, c, batch->cases)
            FOR_EACH(Lane, lane, sweeping->lanes)
                if (lane->selector == c->values[AXIS_DEVICE] &&
                    !visit(sweeping, batch, c, lane, error))
                    return false;
    return true;
}

static bool want_builds(Sweeping *sweeping, const Batch *batch, const Case *c, Lane *lane,
                        GError **error) {
    FOR_EACH(const Variant, variant, c->roster->variants)
        builds_get(sweeping->builds, c, variant, member_text(lane_model(lane), "target"));
    return true;
}

static bool open_journal(Sweeping *sweeping, const Plan *plan, GError **error) {
    Schedule *schedule = &sweeping->schedule;
    g_autofree char *shard =
        g_strdup_printf("%d/%d", sweeping->options->shard, sweeping->options->shards);
    if (!(schedule->writer = writer_open(sweeping->options->folder, shard, error)))
        return false;
    g_autoptr(GString) text = record_plan(plan, true);
    g_autoptr(json_t) session = record_session(plan, shard);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    FOR_EACH(const Lane, lane, sweeping->lanes)
        FOR_EACH(json_t, device, lane->devices)
            if (g_hash_table_add(seen, device))
                json_array_append(json_object_get(session, "devices"), device);
    json_object_set(session, "processor", json_array_get(devices_of(CPU, NULL), 0));
    return journal_read_logs(schedule->journal, sweeping->options->folder, error) &&
           writer_begin(schedule->writer, text, session, schedule->journal->newest, error);
}

/* Whatever has changed must be in the journal before anything is taken as done. A file that the
 * journal has never seen is read later, by the shard that needs it. */
static bool revise(Sweeping *sweeping, const Plan *plan, GError **error) {
    Schedule *schedule = &sweeping->schedule;
    FOR_EACH(const Build, build, builds_all(sweeping->builds))
        if (build_has_source(build) &&
            !schedule_revise(schedule, build->name, build->source.text, "", error))
            return false;
    FOR_EACH(const Sweep, sweep, plan->sweeps) {
        const char *id;
        json_t *path;
        json_object_foreach(sweep->files, id, path)
            if (!schedule_revise_file(schedule, id, json_string_value(path), error))
                return false;
        FOR_EACH(const Input, input, sweep->inputs)
            if (input->path && journal_revision(schedule->journal, input->id, NULL) &&
                g_file_test(input->path, G_FILE_TEST_EXISTS) && !stop_signal() &&
                !schedule_revise_file(schedule, input->id, input->path, error))
                return false;
    }
    return true;
}

/* So that no speed-up spans two days. */
static bool want_baseline(Sweeping *sweeping, const Batch *batch, const Case *c, Lane *lane,
                          GError **error) {
    g_autofree Task *task = c->against
                                ? task_new(c, lane_model(lane), sweeping->builds,
                                           sweeping->schedule.journal, sweeping->options->retry)
                                : NULL;
    for (size_t i = 0; task && i < task->count; i++)
        if (task->slots[i].pending && task->slots[i].build->object)
            g_hash_table_add(sweeping->needed, (Case *)c->against);
    return true;
}

/* A download that failed last time is tried again without --retry. */
static bool add_task(Sweeping *sweeping, const Batch *batch, const Case *c, Lane *lane,
                     GError **error) {
    Schedule *schedule = &sweeping->schedule;
    const Revision *file =
        c->input->url ? journal_revision(schedule->journal, c->input->id, NULL) : NULL;
    Task *task = task_new(c, lane_model(lane), sweeping->builds, schedule->journal,
                          sweeping->options->retry || (file && !*file->stamp));
    if (g_hash_table_contains(sweeping->needed, c))
        task_renew(task);
    limits_learn(lane->limits, task);
    if (!task_next(task).count)
        g_free(task);
    else {
        task->limits = lane->limits;
        task->batch = batch;
        g_queue_push_tail(&lane->tasks, task);
        if (!c->after)
            schedule_count(schedule, task);
    }
    return true;
}

/* GPUs work all at once. Any other device may be the processor, or one of those GPUs, so each has
 * the machine to itself, after them and after all downloading and compiling. */
static bool run_lanes(Sweeping *sweeping, GError **error) {
    g_autoptr(GPtrArray) together = g_ptr_array_new();
    FOR_EACH(Lane, lane, sweeping->lanes)
        if (starts_with(lane->selector, GPU->name))
            g_ptr_array_add(together, lane);
    bool ran = schedule_run(&sweeping->schedule, together, error);
    FOR_EACH(Lane, lane, sweeping->lanes) {
        g_ptr_array_set_size(together, 0);
        g_ptr_array_add(together, lane);
        ran = ran && (!lane->tasks.length || schedule_run(&sweeping->schedule, together, error));
    }
    return ran;
}

static bool measure(Sweeping *sweeping, GError **error) {
    Schedule *schedule = &sweeping->schedule;
    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    g_autoptr(GPtrArray) cases = g_ptr_array_new();
    FOR_EACH(Lane, lane, sweeping->lanes)
        for (const GList *node = lane->tasks.head; node; node = node->next) {
            g_ptr_array_add(cases, (Case *)((Task *)node->data)->c);
            g_ptr_array_add(inputs, ((Task *)node->data)->c->input);
        }
    if (!inputs->len)
        return true;
    FOR_EACH(const Build, build, builds_all(sweeping->builds))
        if (!writer_append(schedule->writer, "build", build->provenance, error))
            return false;
    fetch_inputs(inputs, schedule->progress);
    prepare_built_ins(cases, false, schedule->progress);
    schedule->started = seconds_now();
    bool measured = run_lanes(sweeping, error);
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
                      g_ptr_array_new_with_free_func((GDestroyNotify)lane_free),
                      builds,
                      {journal, NULL, intern(options->folder), options->progress,
                       g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL), .done = 0},
                      g_hash_table_new(NULL, NULL)};
}

static bool read_back(const RunOptions *options, Journal *journal, GError **error) {
    return journal_read_logs(journal, options->folder, error) && journal_read_plans(journal, error);
}

bool run_plan(const Plan *plan, const RunOptions *options, Journal *journal, bool *progressed,
              GError **error) {
    g_autoptr(Builds) builds = builds_new(plan, options->retry);
    g_auto(Sweeping) sweeping = sweeping_new(plan, options, builds, journal);
    if (!find_devices(&sweeping, plan, error) || !open_journal(&sweeping, plan, error) ||
        !visit_cases(&sweeping, want_builds, error) ||
        !builds_make(builds, options->progress, error) || !revise(&sweeping, plan, error))
        return false;
    if (!stop_signal() && !(visit_cases(&sweeping, want_baseline, error) &&
                            visit_cases(&sweeping, add_task, error) && measure(&sweeping, error)))
        return false;
    *progressed = sweeping.schedule.done > 0;
    return read_back(options, journal, error);
}

bool run_announce(const Plan *plan, const RunOptions *options, Builds *builds, Journal *journal,
                  GError **error) {
    g_auto(Sweeping) sweeping = sweeping_new(plan, options, builds, journal);
    return open_journal(&sweeping, plan, error) && revise(&sweeping, plan, error) &&
           read_back(options, journal, error);
}
