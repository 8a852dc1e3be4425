/* Takes the runs of a job through their checks, before and after they are timed.
 *
 * A kernel is prepared, and on a GPU recorded, while its inputs hold other values than those it is
 * then checked and timed with. So an answer that it kept, or work that the recording missed, shows
 * as a wrong result. */
#include "base/files.h"
#include "worker/trial.h"

#include <math.h>

#define WALL_ADVICE "; put its work on context->stream, or set measure = { timing = \"wall\"; }"

static void announce(const Trial *trial, const Entry *entry, const char *step) {
    g_strlcpy(trial->board->step, step, sizeof trial->board->step);
    trial->board->since = seconds_now();
    trial->board->run = entry ? entry->index : -1;
}

static void remove_entry(Trial *trial, Entry *entry) {
    announce(trial, entry, "release");
    timer_unbind(&entry->timer);
    g_clear_pointer(&entry->instance, instance_free);
    trial->bench->backend->finish(NULL);
}

bool trial_step(Trial *trial, Entry *entry, const char *name, Step *step) {
    if (!entry->instance || trial->fault)
        return false;
    announce(trial, entry, name);
    trial->bench->backend->settle(trial->threads);
    GError *error = NULL, *damage = NULL;
    if (step(trial, entry, &error))
        return true;
    /* However it failed, it must not spoil the next kernel; and damage is the better reason. */
    if (error->code != ERROR_FAULT &&
        !bench_intact(trial->bench, instance_buffers(entry->instance), &damage)) {
        g_error_free(error);
        error = damage;
    }
    if (error->code == ERROR_FAULT)
        trial->fault = error;
    else {
        entry->error = error;
        remove_entry(trial, entry);
    }
    return false;
}

bool step_prepare(Trial *trial, Entry *entry, GError **error) {
    double seconds;
    if (!instance_prepare(entry->instance, &seconds, error))
        return false;
    if (trial->bench->loaded != DATA_EXACT) {
        entry->prepares++;
        entry->prepare_s = fmin(entry->prepare_s, seconds); /* the first may load a library */
        entry->memory_bytes = instance_memory_bytes(entry->instance);
        entry->flag = instance_flag(entry->instance);
        g_free(entry->note);
        entry->note = g_strdup(instance_note(entry->instance));
    }
    return true;
}

bool step_release(Trial *trial, Entry *entry, GError **error) {
    timer_unbind(&entry->timer);
    instance_release(entry->instance);
    return trial->bench->backend->finish(error);
}

static bool judge(Trial *trial, Entry *entry, const char *when, GError **error) {
    double fraction = NAN;
    trial->bench->problem.flag = instance_flag(entry->instance);
    bool right = bench_intact(trial->bench, instance_buffers(entry->instance), error) &&
                 (bench_check(trial->bench, &fraction, error) || fail_within(error, "%s", when));
    entry->fraction = fmax(entry->fraction, fraction);
    return right;
}

static bool call_once(Trial *trial, Entry *entry, const char *when, GError **error) {
    const Call *call = &entry->timer.call;
    bench_poison(trial->bench);
    return trial->bench->backend->finish(error) && call->run(call->data, 1, error) &&
           trial->bench->backend->finish(error) && judge(trial, entry, when, error);
}

static bool call_as_timed(Trial *trial, Entry *entry, const char *when, GError **error) {
    double seconds;
    bench_poison(trial->bench);
    return timer_sample(&entry->timer, 1, &seconds, error) && judge(trial, entry, when, error);
}

static bool step_check_first(Trial *trial, Entry *entry, GError **error) {
    if (!call_once(trial, entry, "", error))
        return false;
    g_autoptr(GError) refusal = NULL;
    if (timer_bind(&entry->timer, &refusal))
        return trial->bench->backend->finish(error);
    return fail_as(error, refusal->code, "%s%s", refusal->message,
                   refusal->code == ERROR_FAILED ? WALL_ADVICE : "");
}

/* The recording goes first, before a real call could do the work that it lacks. */
static bool step_check_again(Trial *trial, Entry *entry, GError **error) {
    g_autoptr(GError) replayed = NULL;
    bool lacking = trial->recorded && !call_as_timed(trial, entry, "", &replayed);
    if (lacking && replayed->code != ERROR_WRONG)
        return fail_as(error, replayed->code, "%s", replayed->message);
    if (!call_once(trial, entry, "on a later call, with other input: ", error))
        return false;
    if (lacking)
        return fail(error, "it does work on the host or on a stream of its own, which the GPU's "
                           "clock would miss" WALL_ADVICE);
    const char *path = member_text(entry->run, "save");
    if (!*path)
        return true;
    g_autoptr(GString) text = g_string_new(NULL);
    bench_fetch(trial->bench);
    trial->bench->workload->save(&trial->bench->problem, text);
    g_autoptr(GError) failure = NULL;
    return write_file(path, text->str, text->len, &failure) || fail(error, "%s", failure->message);
}

static bool step_check_last(Trial *trial, Entry *entry, GError **error) {
    return call_as_timed(trial, entry, "after it was timed: ", error);
}

static bool step_check_exactly(Trial *trial, Entry *entry, GError **error) {
    g_autoptr(GError) refusal = NULL;
    /* Whether a kernel takes the input is for the real one to decide. */
    if (!step_prepare(trial, entry, &refusal)) {
        if (refusal->code != ERROR_SKIPPED && refusal->code != ERROR_MEMORY)
            return fail_as(error, refusal->code, "%s", refusal->message);
    } else if (!call_once(trial, entry, "on data that shows each lost term: ", error))
        return false;
    return step_release(trial, entry, error);
}

static bool step_meter(Trial *trial, Entry *entry, GError **error) {
    return timer_watts(&entry->timer, &entry->watts, error);
}

/* A kernel that finds no memory waits for a later job if others hold some. If only the baseline
 * that came along does, that goes instead. */
static bool step_prepare_first(Trial *trial, Entry *entry, GError **error) {
    while (!step_prepare(trial, entry, error)) {
        Entry *reference = NULL;
        for (int i = 0; (*error)->code == ERROR_MEMORY && i < entry->index; i++) {
            Entry *other = trial->entries->pdata[i];
            entry->deferred |= other->instance && !entry_is(other, "reference");
            reference = other->instance ? other : reference;
        }
        if (entry->deferred || !reference)
            return false;
        g_clear_error(error);
        instance_release(entry->instance);
        reference->deferred = true;
        remove_entry(trial, reference);
        announce(trial, entry, "prepare");
    }
    return true;
}

static void load(Trial *trial, Dataset dataset) {
    if (trial->fault)
        return;
    announce(trial, NULL, "filling the operands");
    bench_load(trial->bench, dataset);
}

static void step_all(Trial *trial, const char *name, Step *step) {
    FOR_EACH(Entry, entry, trial->entries)
        trial_step(trial, entry, name, step);
}

static void run_trial(Trial *trial) {
    if (trial->bench->problem.needs_exact) {
        load(trial, DATA_EXACT);
        step_all(trial, "the exact check", step_check_exactly);
    }
    load(trial, DATA_OTHER);
    FOR_EACH(Entry, entry, trial->entries)
        if (trial_step(trial, entry, "prepare", step_prepare_first))
            trial_step(trial, entry, "the first call", step_check_first);
    load(trial, DATA_TIMED);
    step_all(trial, "the second check", step_check_again);
    trial->bench->turning = true;
    trial_sample(trial);
    trial->bench->turning = false;
    if (json_is_true(json_object_get(trial->measure, "energy")))
        step_all(trial, "measuring energy", step_meter);
    load(trial, DATA_OTHER);
    step_all(trial, "the last check", step_check_last);
    step_all(trial, "release", step_release);
}

json_t *result_of_error(const GError *error) {
    bool transient = error_is(error, ERROR_MEMORY) || error_is(error, ERROR_TRANSIENT);
    bool skipped = transient || error_is(error, ERROR_SKIPPED);
    const char *status = error_is(error, ERROR_WRONG) ? "wrong" : skipped ? "skipped" : "failed";
    json_t *result = json_pack("{ss}", "status", status);
    put_text(result, "reason", error->message);
    if (transient)
        json_object_set_new(result, "transient", json_true());
    return result;
}

void result_put_time(json_t *result, Estimate time, const GArray *samples) {
    json_t *all = json_array();
    for (guint i = 0; i < samples->len; i++)
        json_array_append_new(all, json_real(g_array_index(samples, double, i)));
    put_number(result, "time", time.value);
    put_number(result, "low", time.low);
    put_number(result, "high", time.high);
    json_object_set_new(result, "samples", all);
}

static json_t *result_of(const Trial *trial, const Entry *entry) {
    if (entry->deferred)
        return json_pack("{ss}", "status", "deferred");
    json_t *result =
        entry->error ? result_of_error(entry->error) : json_pack("{ss}", "status", "ok");
    if (!entry->error || entry->fraction > 1)
        put_number(result, "error", entry->fraction);
    put_text(result, "note", entry->note);
    if (entry->error)
        return result;
    result_put_time(result, entry->time, entry->samples);
    g_autofree char *flags =
        g_strconcat(entry->settled || member_integer(trial->measure, "samples") ? "" : "noisy ",
                    entry->flag, NULL);
    put_text(result, "flags", g_strchomp(flags));
    put_number(result, "prepare_s", entry->prepare_s);
    put_number(result, "memory_bytes", entry->memory_bytes);
    put_number(result, "joules", entry->watts * entry->time.value);
    put_number(result, "calls", entry->timer.calls);
    return result;
}

static void add_entry(Trial *trial, const json_t *run) {
    Entry *entry = g_new(Entry, 1);
    *entry = (Entry){run, (int)trial->entries->len, .prepare_s = NAN, .watts = NAN,
                     .samples = g_array_new(false, false, sizeof(double))};
    g_ptr_array_add(trial->entries, entry);
    announce(trial, entry, "loading it");
    if ((entry->instance = instance_new(run, trial->bench, trial->threads, &entry->error)))
        entry->timer = (Timer){trial->bench->backend,
                               instance_call(entry->instance),
                               trial->cold,
                               trial->recorded,
                               &trial->bench->restore,
                               1,
                               NULL};
}

static void entry_free(Entry *entry) {
    g_clear_pointer(&entry->instance, instance_free);
    g_clear_error(&entry->error);
    g_array_unref(entry->samples);
    g_free(entry->note);
    g_free(entry);
}

unsigned measure_job(Bench *bench, const json_t *job, int threads, Board *board, json_t *reply) {
    const json_t *measure = json_object_get(job, "measure"), *runs = json_object_get(job, "runs");
    Trial trial = {bench,
                   board,
                   measure,
                   threads,
                   .cold = same(member_text(json_object_get(job, "axes"), "cache"), "cold"),
                   .recorded =
                       bench->backend->record && same(member_text(measure, "timing"), "graph"),
                   .entries = g_ptr_array_new_with_free_func((GDestroyNotify)entry_free)};
    for (size_t i = 0; i < json_array_size(runs); i++)
        add_entry(&trial, json_array_get(runs, i));
    run_trial(&trial);
    if (trial.fault) { /* nothing can be freed any more */
        put_text(reply, "fault", trial.fault->message);
        return 0;
    }
    announce(&trial, NULL, "reporting");
    json_t *results = json_array();
    FOR_EACH(const Entry, entry, trial.entries)
        json_array_append_new(results, result_of(&trial, entry));
    json_object_set_new(reply, "runs", results);
    put_text(reply, "timing", trial.recorded ? "graph" : "wall");
    g_ptr_array_unref(trial.entries);
    return trial.disturbances;
}
