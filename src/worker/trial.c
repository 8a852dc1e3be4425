#include "worker/trial.h"

#include <math.h>

Trial trial_new(const Job *job, const Runner *runner, Activity *activity, Group *group,
                void *state) {
    Trial trial = {job, runner, activity, group, g_ptr_array_new(), state};
    for (size_t i = 0; i < job->count; i++) {
        Entry *entry = g_new(Entry, 1);
        *entry =
            (Entry){&job->runs[i], &group->results[i], (int)i,
                    .samples = g_array_new(false, false, sizeof(double)), .time = {NAN, NAN, NAN}};
        g_ptr_array_add(trial.entries, entry);
    }
    return trial;
}

void entry_note(Entry *entry, const char *note) {
    const char *before = entry->result->note;
    if (!note || !*note)
        return;
    g_autofree char *both = g_strconcat(before, *before ? "; " : "", note, NULL);
    entry->result->note = intern(both);
}

static void conclude(const Trial *trial, Entry *entry) {
    Result *result = entry->result;
    bool is_timed = trial->job->kind == JOB_MEASURE;
    result->deferred = false;
    result->status = STATUS_OK;
    result->time = entry->time;
    result->sample_count = entry->samples->len;
    result->samples = g_memdup2(entry->samples->data, entry->samples->len * sizeof(double));
    if (entry->dropped)
        entry_flag(entry, "dropped");
    else if (is_timed && !entry->settled && !trial->job->settings.measure.samples) {
        g_autofree char *flags = g_strconcat("noisy ", result->flags, NULL);
        result->flags = intern(g_strchomp(flags));
    }
    if (entry->run->allowed_error > 0)
        entry_flag(entry, "loose");
}

void trial_conclude(Trial *trial) {
    FOR_EACH(Entry, entry, trial->entries) {
        if (!entry->out && !trial_is_over(trial))
            conclude(trial, entry);
        entry_note(entry, entry->run->note);
        g_array_unref(entry->samples);
        g_free(entry);
    }
    g_clear_pointer(&trial->entries, g_ptr_array_unref);
}

static void announce(const Trial *trial, const Entry *entry, const char *step) {
    activity_begin(trial->activity, trial->runner->in_worker ? entry->index : ACTOR_HARNESS, step);
}

void trial_withdraw(Trial *trial, Entry *entry, GError *error) {
    entry->out = true;
    if (trial->runner->withdraw && !(error && error_is(error, ERROR_FAULT)))
        trial->runner->withdraw(trial, entry, &error);
    if (!error)
        return;
    if (error_is(error, ERROR_FAULT))
        trial->group->lost = intern(error->message);
    else
        result_set_error(entry->result, error);
    g_error_free(error);
}

void trial_withdraw_all(Trial *trial, const GError *error) {
    FOR_EACH(Entry, entry, trial->entries)
        if (!entry->out && !trial_is_over(trial)) {
            announce(trial, entry, "release");
            trial_withdraw(trial, entry, g_error_copy(error));
        }
}

bool trial_step(Trial *trial, Entry *entry, const char *name, Step *step) {
    if (entry->out || trial_is_over(trial))
        return false;
    announce(trial, entry, name);
    GError *error = NULL;
    if (step(trial, entry, &error))
        return true;
    entry->result->fault.step = intern(name);
    if (error && error_is(error, ERROR_WORKLOAD)) {
        trial_withdraw_all(trial, error);
        g_error_free(error);
    } else
        trial_withdraw(trial, entry, error);
    return false;
}

void trial_step_all(Trial *trial, const char *name, Step *step) {
    FOR_EACH(Entry, entry, trial->entries)
        trial_step(trial, entry, name, step);
}
