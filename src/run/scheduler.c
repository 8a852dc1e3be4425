#include "run/scheduler.h"

#include "base/process.h"
#include "run/blame.h"
#include "run/case_job.h"
#include "run/forecast.h"
#include "run/link.h"
#include "run/searching.h"

#include <math.h>

enum { TICK_MS = 100 };

/* A device, and the worker on it. */
typedef struct {
    const json_t *device;
    GPtrArray *queues;
    Link *link;
    const char *role;   /* of the worker */
    const Batch *batch; /* whose input the worker holds */
    Task *task;
    Selection selection; /* in flight, unless it is empty */

    /* For the time left. */
    bool loads_input; /* its next job does */
    bool has_answered;
    double last_answer; /* by seconds_awake; at first, its start */
} DeviceWorker;

/* Compilers may work while a GPU is timed by its own clock, which keeps the host out. */
static bool tolerates_compilers(const Task *task) {
    const Sweep *sweep = task->c->list->sweep;
    return task->c->device == GPU && !task->by_wall && !sweep->workload->planning.programs &&
           same(sweep->settings.measure.timing, "graph") && !case_needs_python(task->c);
}

static bool is_host_timing(const GPtrArray *workers) {
    FOR_EACH(const DeviceWorker, worker, workers)
        if (worker->selection.count && !tolerates_compilers(worker->task))
            return true;
    return false;
}

/* Then no job is sent, so that those in flight end and the builds can start. */
static bool are_builds_held_back(const Schedule *schedule, const GPtrArray *workers) {
    return is_host_timing(workers) && builds_are_wanted(schedule->builds);
}

/* Sets the builds going. It waits for them all if they could disturb the task's timing. */
static bool build_beside(const Schedule *schedule, const Task *task, GError **error) {
    if (!builds_are_wanted(schedule->builds))
        return true;
    if (tolerates_compilers(task))
        return builds_start(schedule->builds, error);
    return builds_make(schedule->builds, NULL, error);
}

/* Gives the task a run for each of its search's tunings that is built. */
static bool add_built_runs(Schedule *schedule, Task *task, GError **error) {
    const size_t first = task->count;
    if (!searching_collect(task, schedule->builds, error))
        return false;
    if (task->count == first)
        return true;
    schedule->total += task->count - first;
    for (const RunState *run = task->runs + first; run < task->runs + task->count; run++)
        if (!recorder_revise_build(schedule->recorder, run->build, error))
            return false;
    return recorder_revise_runs(schedule->recorder, task, member_text(task->device, "name"), error);
}

/* A worker would most like the input that it holds, and next one that no worker holds. Only when
 * there is neither does it load what another has, to help it finish. */
typedef enum { NO_TASK, HELD_BY_ANOTHER, HELD_BY_NONE, HELD_BY_ITSELF } Preference;

static Preference preference_for(const GPtrArray *workers, const DeviceWorker *worker,
                                 const Batch *batch) {
    if (batch == worker->batch)
        return HELD_BY_ITSELF;
    FOR_EACH(const DeviceWorker, other, workers)
        if (other->batch == batch)
            return HELD_BY_ANOTHER;
    return HELD_BY_NONE;
}

static Task *take_task(const GPtrArray *workers, const DeviceWorker *worker) {
    DeviceQueue *best_queue = NULL;
    GList *best = NULL;
    Preference highest = NO_TASK;
    FOR_EACH(DeviceQueue, queue, worker->queues)
        for (GList *node = queue->tasks.head; node; node = node->next) {
            Preference preference = preference_for(workers, worker, ((Task *)node->data)->batch);
            if (preference > highest) {
                highest = preference;
                best = node;
                best_queue = queue;
            }
            if (preference > HELD_BY_ANOTHER)
                break;
        }
    if (!best)
        return NULL;
    Task *task = best->data;
    g_queue_delete_link(&best_queue->tasks, best);
    return task;
}

/* An open-ended range counts only as far as it gets. */
static Task *take_wanted_task(Schedule *schedule, const GPtrArray *workers,
                              const DeviceWorker *worker) {
    Task *task;
    while ((task = take_task(workers, worker)) && limits_have_ended(task->limits, task->c))
        task_free(task);
    if (task && task->c->after)
        schedule->total += task->pending;
    return task;
}

/* Records the selection's end. */
static bool conclude(Schedule *schedule, DeviceWorker *worker, Group *group, const char *printed,
                     GError **error) {
    Task *task = worker->task;
    size_t before = task->pending;
    bool recorded = recorder_add(schedule->recorder, task, &worker->selection, worker->device,
                                 group, printed, error);
    schedule->done += before - task->pending;
    schedule->total += task_keep_to_timing(task, group->timing);
    schedule->outlook.is_stale = true;
    worker->selection.count = 0;
    limits_learn(task->limits, task);
    return recorded;
}

/* A worker keeps to one library, since two could clash, and one's threads could disturb cases that
 * have none. So could Python's. One that starts whole programs must hold no device. A user's
 * workload may spoil one. */
static const char *role_for(const Case *c) {
    const Workload *workload = c->list->sweep->workload;
    const char *own = workload->planning.programs || workload->source ? workload->object
                                                                      : c->values[AXIS_LIBRARY];
    g_autofree char *role = g_strconcat(case_needs_python(c) ? "python " : "", own, NULL);
    return intern(role);
}

void schedule_open_ahead(Schedule *schedule, const Task *task, const json_t *device) {
    const Case *c = task->c;
    if (schedule->ahead.link || c->list->sweep->workload->planning.programs || case_needs_python(c))
        return;
    g_autoptr(Job) job = case_job_new(c, device, JOB_OPEN_DEVICE);
    for (const RunState *run = task->runs; run < task->runs + task->count; run++)
        if (run->build->variant->kernel->built_in && *run->build->object)
            case_job_add(job, c, run->build, false);
    schedule->ahead = (WorkerAhead){link_start(NULL, false, NULL), device, role_for(c)};
    if (schedule->ahead.link)
        link_send(schedule->ahead.link, job);
}

void schedule_end_ahead(Schedule *schedule) {
    if (schedule->ahead.link)
        link_end(g_steal_pointer(&schedule->ahead.link), false);
}

/* Measuring them again would take longer than the run that an edit calls for. */
static void reuse_ceilings(const Journal *journal, const DeviceWorker *worker, Job *job) {
    const GPtrArray *groups = g_hash_table_lookup(journal->groups, worker->task->c->id.text);
    const Group *last = groups ? groups->pdata[groups->len - 1] : NULL;
    if (last && same(last->device, job->device) &&
        same(last->device_name, member_text(worker->device, "name")) &&
        same(member_text(last->session->record, "host"), g_get_host_name()) &&
        (!job->threads || last->threads == (double)job->threads)) {
        job->bandwidth = last->bandwidth;
        job->peak = last->peak;
    }
}

static bool send_selection(const Schedule *schedule, DeviceWorker *worker, GError **error) {
    const Task *task = worker->task;
    if (worker->link && (worker->role != role_for(task->c) || task->one_at_a_time))
        link_end(g_steal_pointer(&worker->link), true);
    worker->role = role_for(task->c);
    if (!worker->link && !(worker->link = link_start(NULL, case_needs_python(task->c), error)))
        return false;
    g_autoptr(Job) job = case_job_new(task->c, worker->device, task->kind);
    if (task->by_wall)
        job->settings.measure.timing = "wall";
    job->results = schedule->recorder->folder;
    reuse_ceilings(schedule->recorder->journal, worker, job);
    for (const Pick *pick = worker->selection.picks; job->count < worker->selection.count; pick++) {
        const RunState *state = &task->runs[pick->run];
        JobRun *run = case_job_add(job, task->c, state->build, state->baseline);
        if (state->evaluation > 1 && !pick->winner && !pick->reference)
            run->rival_time = fmin(task_least_time(task, state->build->variant->kernel),
                                   task->c->list->sweep->timeout);
        run->reference = pick->reference;
        if (task->kind == JOB_MEASURE && !pick->reference)
            run->saved = case_saved_name(task->c, state->build->variant,
                                         member_text(worker->device, "name"), state->fingerprint);
    }
    link_send(worker->link, job);
    return true;
}

static bool needs_tunings(const Task *task) {
    return task->searches->len && !task->pending;
}

/* Once the task has a job in flight. */
static bool search_ahead(const Schedule *schedule, const GPtrArray *workers, Task *task,
                         GError **error) {
    if (!task->searches->len || is_host_timing(workers))
        return true;
    return searching_choose(task, schedule->builds, error) && build_beside(schedule, task, error);
}

/* Gives an idle worker its next job, or ends it if there is none. It stays idle while builds are
 * held back. */
static bool dispatch(Schedule *schedule, const GPtrArray *workers, DeviceWorker *worker,
                     GError **error) {
    while (!worker->selection.count && !stop_signal()) {
        if (!worker->task && !(worker->task = take_wanted_task(schedule, workers, worker))) {
            if (worker->link)
                link_end(g_steal_pointer(&worker->link), true);
            return true;
        }
        const Input *input = worker->task->c->input;
        if (worker->batch != worker->task->batch && input->path &&
            !recorder_revise_file(schedule->recorder, input->id, input->path, error))
            return false;
        worker->loads_input |= worker->batch != worker->task->batch;
        worker->batch = worker->task->batch;
        if (needs_tunings(worker->task) && !searching_choose(worker->task, schedule->builds, error))
            return false;
        if (are_builds_held_back(schedule, workers))
            return true;
        if (!build_beside(schedule, worker->task, error) ||
            !add_built_runs(schedule, worker->task, error))
            return false;
        if (needs_tunings(worker->task))
            continue;
        worker->selection = task_next(worker->task);
        if (!worker->selection.count) {
            g_clear_pointer(&worker->task, task_free);
            continue;
        }
        g_autoptr(Group) refusal =
            blame_before_sending(schedule->recorder, worker->task, &worker->selection);
        if (refusal) {
            if (!conclude(schedule, worker, refusal, NULL, error))
                return false;
            continue;
        }
        if (!send_selection(schedule, worker, error) ||
            !search_ahead(schedule, workers, worker->task, error))
            return false;
    }
    return true;
}

static Effort effort_in_flight(const DeviceWorker *worker) {
    return forecast_effort(worker->task, &worker->selection, worker->loads_input);
}

/* All since the worker's last answer counts, and so does compiling for a search. */
static void learn_pace(DeviceWorker *worker) {
    const double now = seconds_awake();
    pace_learn(worker->task->pace, effort_in_flight(worker), now - worker->last_answer,
               !worker->has_answered);
    worker->last_answer = now;
    worker->has_answered = true;
    worker->loads_input = false;
}

/* Ends a worker that died, hung or lost its device. The runs that are not to blame are still
 * pending, and go to a new worker. A stop is nobody's fault. */
static bool bury(Schedule *schedule, DeviceWorker *worker, ErrorCode code, const char *cause,
                 bool was_used, GError **error) {
    Death death = {*worker->link->activity, was_used, code, cause};
    g_autofree char *printed = g_strdup(worker->link->printed->str);
    death.wait_status = link_end(g_steal_pointer(&worker->link), false);
    g_autoptr(Group) group =
        stop_signal() ? NULL : blame_for_death(worker->task, &worker->selection, &death);
    if (group)
        return conclude(schedule, worker, group, printed, error);
    worker->selection.count = 0;
    return true;
}

static bool take_reply(Schedule *schedule, DeviceWorker *worker, const json_t *reply,
                       GError **error) {
    g_autoptr(Group) group = g_new(Group, 1);
    codec_decode(&group_layout, reply, group);
    bool was_used = worker->link->answered > 1;
    if (*group->lost)
        return bury(schedule, worker, ERROR_CRASHED, group->lost, was_used, error);
    if (group->count != worker->selection.count)
        return bury(schedule, worker, ERROR_CRASHED, "the worker's answer made no sense", was_used,
                    error);
    learn_pace(worker);
    bool recorded = conclude(schedule, worker, group, worker->link->printed->str, error);
    if (group->worn)
        link_end(g_steal_pointer(&worker->link), false);
    return recorded;
}

static bool attend(Schedule *schedule, DeviceWorker *worker, const struct pollfd *watched,
                   GError **error) {
    const Sweep *sweep = worker->task->c->list->sweep;
    Link *link = worker->link;
    g_autoptr(json_t) reply = NULL;
    if (!link_receive(link, watched, &reply))
        return bury(schedule, worker, ERROR_CRASHED, NULL, link->answered > 0, error);
    if (reply)
        return take_reply(schedule, worker, reply, error);
    int actor = link->activity->actor;
    bool is_users_code = actor >= 0 || (actor == ACTOR_WORKLOAD && sweep->workload->source);
    if (link_step_seconds(link) < sweep->timeout || !is_users_code)
        return true;
    g_autofree char *cause = g_strdup_printf("it did not return within %g s", sweep->timeout);
    return bury(schedule, worker, ERROR_TIMEOUT, cause, link->answered > 0, error);
}

static void worker_free(DeviceWorker *worker) {
    if (worker->link)
        link_end(worker->link, false);
    g_ptr_array_unref(worker->queues);
    g_clear_pointer(&worker->task, task_free);
    g_free(worker);
}

static GPtrArray *workers_for(const GPtrArray *queues) {
    GPtrArray *workers = g_ptr_array_new_with_free_func((GDestroyNotify)worker_free);
    g_autoptr(GHashTable) by_device = g_hash_table_new(NULL, NULL);
    FOR_EACH(DeviceQueue, queue, queues)
        FOR_EACH(json_t, device, queue->devices) {
            DeviceWorker *worker = g_hash_table_lookup(by_device, device);
            if (!worker) {
                worker = g_new(DeviceWorker, 1);
                *worker = (DeviceWorker){device, g_ptr_array_new(), .last_answer = seconds_awake()};
                g_hash_table_insert(by_device, device, worker);
                g_ptr_array_add(workers, worker);
            }
            g_ptr_array_add(worker->queues, queue);
        }
    return workers;
}

static double queue_seconds(const DeviceQueue *queue, const Batch *loaded) {
    double seconds = 0;
    for (const GList *node = queue->tasks.head; node; node = node->next) {
        const Task *task = node->data;
        seconds += forecast_seconds_left(task, task->batch != loaded);
        loaded = task->batch;
    }
    return seconds;
}

/* The queues at hand are shared among the workers. Each of the others has its turn alone. */
static double queued_seconds(const Schedule *schedule, const GPtrArray *at_hand,
                             const GPtrArray *workers) {
    const DeviceWorker *first = workers->pdata[0];
    double seconds = 0;
    FOR_EACH(const DeviceQueue, queue, schedule->queues) {
        if (g_ptr_array_find((GPtrArray *)at_hand, queue, NULL))
            seconds += queue_seconds(queue, first->batch) / workers->len;
        else
            seconds += queue_seconds(queue, NULL);
    }
    return seconds;
}

/* Going through a million runs takes a while, so that is done only as often as costs nothing. */
static void review_outlook(Schedule *schedule, const GPtrArray *at_hand, const GPtrArray *workers) {
    const double most_share_of_time = 0.002, start = seconds_now();
    Outlook *outlook = &schedule->outlook;
    if (!outlook->is_stale || start < outlook->next_review)
        return;
    outlook->queued = queued_seconds(schedule, at_hand, workers);
    outlook->is_stale = false;
    outlook->next_review = start + (seconds_now() - start) / most_share_of_time;
}

/* A job that is overdue is taken to need half as long again. */
static double worker_seconds_left(const DeviceWorker *worker) {
    if (!worker->selection.count)
        return 0;
    const double elapsed = seconds_awake() - worker->last_answer;
    const double for_job = pace_seconds(worker->task->pace, effort_in_flight(worker));
    const double for_task = forecast_seconds_left(worker->task, worker->loads_input);
    const double after_job = fmax(0, for_task - for_job);
    return after_job + fmax(for_job - elapsed, (elapsed - for_job) / 2);
}

static void show_progress(Schedule *schedule, const GPtrArray *at_hand, const GPtrArray *workers) {
    if (!schedule->recorder->writer) {
        schedule->progress("checking", schedule->done, schedule->total, NAN);
        return;
    }
    review_outlook(schedule, at_hand, workers);
    double left = schedule->outlook.queued;
    FOR_EACH(const DeviceWorker, worker, workers)
        left += worker_seconds_left(worker) / workers->len;
    schedule->progress("measuring", schedule->done, schedule->total, left);
}

bool schedule_run(Schedule *schedule, const GPtrArray *queues, GError **error) {
    g_autoptr(GPtrArray) workers = workers_for(queues);
    schedule->outlook = (Outlook){.is_stale = true};
    FOR_EACH(DeviceWorker, worker, workers)
        if (worker->device == schedule->ahead.device) {
            worker->link = g_steal_pointer(&schedule->ahead.link);
            worker->role = schedule->ahead.role;
        }
    g_autoptr(GArray) descriptors = g_array_set_size(
        g_array_new(false, true, sizeof(struct pollfd)), workers->len * LINK_DESCRIPTORS);
    struct pollfd(*watched)[LINK_DESCRIPTORS] = (void *)descriptors->data;
    for (;;) {
        bool busy = false;
        for (guint i = 0; i < workers->len; i++) {
            DeviceWorker *worker = workers->pdata[i];
            if (!dispatch(schedule, workers, worker, error))
                return false;
            link_watch(worker->link, watched[i]);
            busy |= worker->selection.count > 0;
        }
        if (!busy || stop_signal())
            return true;
        show_progress(schedule, queues, workers);
        if (poll(*watched, descriptors->len, TICK_MS) < 0)
            continue;
        if (!builds_advance(schedule->builds, false, error))
            return false;
        for (guint i = 0; i < workers->len; i++) {
            DeviceWorker *worker = workers->pdata[i];
            if (worker->selection.count && !attend(schedule, worker, watched[i], error))
                return false;
        }
    }
}
