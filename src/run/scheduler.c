#include "run/scheduler.h"

#include "base/files.h"
#include "base/process.h"
#include "base/tools.h"
#include "run/link.h"
#include "run/outcome.h"

#include <math.h>

enum { TICK_MS = 250 };

/* A device, and the worker on it. */
typedef struct {
    const json_t *device;
    GPtrArray *lanes;
    Link *link;
    const char *role;   /* of the worker */
    const Batch *batch; /* whose input the worker holds */
    Task *task;
    Lineup lineup; /* in flight, unless it is empty */
} Seat;

bool schedule_revise(Schedule *schedule, const char *name, const char *digest, const char *stamp,
                     GError **error) {
    const Revision *known = journal_revision(schedule->journal, name, NULL);
    if (known && same(known->digest, digest) && same(known->stamp, stamp))
        return true;
    journal_revise(
        schedule->journal, name,
        (Revision){known ? known->time : 0, intern(digest), intern(stamp), schedule->folder});
    g_autoptr(json_t) record =
        json_pack("{ss ss ss}", "name", name, "digest", digest, "stamp", stamp);
    return writer_append(schedule->writer, "revision", record, error);
}

bool schedule_revise_file(Schedule *schedule, const char *id, const char *path, GError **error) {
    const Revision *known = journal_revision(schedule->journal, id, NULL);
    g_autofree char *stamp = file_stamp(path);
    if (known && same(known->stamp, stamp))
        return true;
    Digest digest = {"unreadable"};
    digest_file(path, &digest, NULL);
    return schedule_revise(schedule, id, digest.text, stamp ? stamp : "", error);
}

double schedule_run_estimate(const Task *task) {
    return case_run_seconds(task->c) +
           task->batch->load_seconds / task->batch->cases->len / (double)task->count;
}

void schedule_count(Schedule *schedule, const Task *task) {
    schedule->total += task->pending;
    schedule->estimate_total += (double)task->pending * schedule_run_estimate(task);
}

static bool is_held(const GPtrArray *seats, const Batch *batch) {
    FOR_EACH(const Seat, seat, seats)
        if (seat->batch == batch)
            return true;
    return false;
}

/* The best task needs the input that the worker holds; the next best, one that no worker holds.
 * Only when there is neither does a worker load what another has, to help it finish. */
static Task *take_task(const GPtrArray *seats, const Seat *seat) {
    Lane *best_lane = NULL;
    GList *best = NULL;
    int best_rank = 0;
    FOR_EACH(Lane, lane, seat->lanes)
        for (GList *node = lane->tasks.head; node; node = node->next) {
            const Batch *batch = ((Task *)node->data)->batch;
            int rank = batch == seat->batch ? 3 : is_held(seats, batch) ? 1 : 2;
            if (rank > best_rank) {
                best_rank = rank;
                best = node;
                best_lane = lane;
            }
            if (rank > 1)
                break;
        }
    if (!best)
        return NULL;
    Task *task = best->data;
    g_queue_delete_link(&best_lane->tasks, best);
    return task;
}

/* An open-ended range counts only as far as it gets. */
static Task *take_wanted_task(Schedule *schedule, const GPtrArray *seats, const Seat *seat) {
    Task *task;
    while ((task = take_task(seats, seat)) && limits_have_ended(task->limits, task->c))
        g_free(task);
    if (task && task->c->after)
        schedule_count(schedule, task);
    return task;
}

/* Records the lineup's end. Takes the reply. */
static bool conclude(Schedule *schedule, Seat *seat, json_t *reply, const char *printed,
                     GError **error) {
    bool recorded =
        outcome_record(schedule, seat->task, &seat->lineup, seat->device, reply, printed, error);
    seat->lineup.count = 0;
    limits_learn(seat->task->limits, seat->task);
    json_decref(reply);
    return recorded;
}

/* The reply for a lineup that cannot be sent, or NULL. */
static json_t *refuse(const Schedule *schedule, const Seat *seat) {
    g_autoptr(GError) problem = NULL;
    for (size_t i = 0; i < seat->lineup.count; i++) {
        const Build *build = seat->task->slots[seat->lineup.members[i].slot].build;
        g_autofree char *slow =
            seat->task->slots[seat->lineup.members[i].slot].pending
                ? limits_cut_off(seat->task->limits, seat->task->c, build->variant)
                : NULL;
        if (slow) {
            json_t *reply = outcome_failure(&seat->lineup, (int)i, "skipped", slow, NULL);
            put_number(json_array_get(json_object_get(reply, "runs"), i), "cutoff",
                       build->sweep->cutoff);
            return reply;
        }
        if (build->object || build->job)
            continue;
        g_autofree char *cause = tool_first_error(build->log);
        g_autofree char *reason = g_strconcat("it does not compile: ", cause, NULL);
        return outcome_failure(&seat->lineup, (int)i, "failed", reason, build->log);
    }
    return outcome_check_files(schedule, seat->task->c, &problem)
               ? NULL
               : outcome_failure(&seat->lineup, -1, "failed", problem->message, NULL);
}

/* A worker keeps to one library, since two could clash, and one's threads could disturb cases that
 * have none. One that starts whole programs must hold no device. */
static const char *role_for(const Case *c) {
    const Workload *workload = c->roster->sweep->workload;
    return workload->whole_programs ? workload->name : c->values[AXIS_LIBRARY];
}

/* Gives an idle seat its next job, or ends its worker if there is none. */
static bool dispatch(Schedule *schedule, const GPtrArray *seats, Seat *seat, GError **error) {
    while (!seat->lineup.count && !stop_signal()) {
        if (!seat->task && !(seat->task = take_wanted_task(schedule, seats, seat))) {
            if (seat->link)
                link_end(g_steal_pointer(&seat->link), true);
            return true;
        }
        const Input *input = seat->task->c->input;
        if (seat->batch != seat->task->batch && input->path &&
            !schedule_revise_file(schedule, input->id, input->path, error))
            return false;
        seat->batch = seat->task->batch;
        seat->lineup = task_next(seat->task);
        json_t *refusal = seat->lineup.count ? refuse(schedule, seat) : NULL;
        if (!seat->lineup.count)
            g_clear_pointer(&seat->task, g_free);
        else if (refusal) {
            if (!conclude(schedule, seat, refusal, NULL, error))
                return false;
        } else {
            if (seat->link && seat->role != role_for(seat->task->c))
                link_end(g_steal_pointer(&seat->link), true);
            seat->role = role_for(seat->task->c);
            if (!seat->link && !(seat->link = link_start(error)))
                return false;
            g_autoptr(json_t) job = outcome_job(schedule, seat->task, &seat->lineup, seat->device);
            link_send(seat->link, job);
        }
    }
    return true;
}

/* Ends a worker that died, hung or lost its device, and blames the kernel that it was in. The
 * others of its lineup are still pending, and go to a new worker. */
static bool bury(Schedule *schedule, Seat *seat, const char *status, const char *cause,
                 GError **error) {
    Board board = *seat->link->board;
    g_autofree char *printed = g_strdup(seat->link->printed->str);
    bool used = seat->link->answered > 0;
    g_autofree char *end = process_describe(link_end(g_steal_pointer(&seat->link), false));
    int blamed = board.run >= 0 && board.run < (int)seat->lineup.count ? board.run : -1;
    /* A stop is no kernel's fault. Nor is a death outside them, which an earlier one may have
     * caused. */
    if (stop_signal() || (blamed < 0 && used)) {
        seat->lineup.count = 0;
        return true;
    }
    g_autofree char *reason =
        g_strdup_printf("%s%s, during %.*s",
                        cause        ? ""
                        : blamed < 0 ? "the worker "
                                     : "it ",
                        cause ? cause : end, (int)sizeof board.step, board.step);
    return conclude(schedule, seat, outcome_failure(&seat->lineup, blamed, status, reason, NULL),
                    printed, error);
}

static bool attend(Schedule *schedule, Seat *seat, const struct pollfd *watched, GError **error) {
    g_autoptr(json_t) reply = NULL;
    if (!link_receive(seat->link, watched, &reply))
        return bury(schedule, seat, "crashed", NULL, error);
    if (json_object_get(reply, "fault"))
        return bury(schedule, seat, "crashed", member_text(reply, "fault"), error);
    if (reply)
        return conclude(schedule, seat, g_steal_pointer(&reply), seat->link->printed->str, error);
    double timeout = seat->task->c->roster->sweep->timeout;
    if (seat->link->board->run < 0 || seconds_now() < seat->link->board->since + timeout)
        return true;
    g_autofree char *cause = g_strdup_printf("it did not return within %g s", timeout);
    return bury(schedule, seat, "timeout", cause, error);
}

static void seat_free(Seat *seat) {
    if (seat->link)
        link_end(seat->link, false);
    g_ptr_array_unref(seat->lanes);
    g_free(seat->task);
    g_free(seat);
}

static GPtrArray *seats_for(const GPtrArray *lanes) {
    GPtrArray *seats = g_ptr_array_new_with_free_func((GDestroyNotify)seat_free);
    g_autoptr(GHashTable) by_device = g_hash_table_new(NULL, NULL);
    FOR_EACH(Lane, lane, lanes)
        FOR_EACH(json_t, device, lane->devices) {
            Seat *seat = g_hash_table_lookup(by_device, device);
            if (!seat) {
                seat = g_memdup2(&(Seat){device, g_ptr_array_new(), .link = NULL}, sizeof *seat);
                g_hash_table_insert(by_device, device, seat);
                g_ptr_array_add(seats, seat);
            }
            g_ptr_array_add(seat->lanes, lane);
        }
    return seats;
}

/* The estimate of what is left, corrected by how it has held so far: by a factor, or by a time for
 * each run. Where small cases come first, their overheads would make that factor far too large. */
static void show_progress(const Schedule *schedule) {
    const double prior = 3; /* seconds for which the estimate is taken to be right */
    double spent = seconds_now() - schedule->started,
           left = fmax(0, schedule->estimate_total - schedule->estimate_done),
           by_factor = left * (spent + prior) / (schedule->estimate_done + prior),
           by_run = left + fmax(0, spent - schedule->estimate_done) / (double)(schedule->done + 1) *
                               (double)(schedule->total - schedule->done);
    schedule->progress("measuring", schedule->done, schedule->total, fmin(by_factor, by_run));
}

bool schedule_run(Schedule *schedule, const GPtrArray *lanes, GError **error) {
    g_autoptr(GPtrArray) seats = seats_for(lanes);
    g_autoptr(GArray) descriptors = g_array_set_size(
        g_array_new(false, true, sizeof(struct pollfd)), seats->len * LINK_DESCRIPTORS);
    struct pollfd(*watched)[LINK_DESCRIPTORS] = (void *)descriptors->data;
    for (;;) {
        bool busy = false;
        for (guint i = 0; i < seats->len; i++) {
            Seat *seat = seats->pdata[i];
            if (!dispatch(schedule, seats, seat, error))
                return false;
            link_watch(seat->link, watched[i]);
            busy |= seat->lineup.count > 0;
        }
        if (!busy || stop_signal())
            return true;
        show_progress(schedule);
        if (poll(*watched, descriptors->len, TICK_MS) < 0)
            continue;
        for (guint i = 0; i < seats->len; i++)
            if (((Seat *)seats->pdata[i])->lineup.count &&
                !attend(schedule, seats->pdata[i], watched[i], error))
                return false;
    }
}
