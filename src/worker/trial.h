/* The runs of one job, as they are checked and timed together.
 *
 * A runner knows how to check a run and take samples of it. functions.c calls kernels, and
 * processes.c starts whole programs. The rest is the same for both, and is here and in sample.c. */
#pragma once

#include "job/activity.h"
#include "job/job.h"
#include "journal/result.h"

/* One run. */
typedef struct {
    const JobRun *run;
    Result *result; /* the runner adds its note, flags and metrics */
    int index;
    bool out;    /* it has failed, or is deferred */
    void *state; /* the runner's */

    GArray *samples;
    Estimate time;
    double resolution; /* the least difference that a sample can show */
    double spent;      /* of its budget */
    bool settled;      /* its interval is within the tolerance */
    bool stopped;      /* it takes no more turns */
    bool dropped;      /* as clearly slow, before it was settled */
} Entry;

typedef struct Trial Trial;
typedef bool Step(Trial *trial, Entry *entry, GError **error);

typedef struct {
    /* Its steps run the kernel's code in this process, so the scheduler times them. */
    bool in_worker;

    /* Adds a few samples to the entry's. */
    Step *take_turn;
    int least_rounds;
    guint most_samples;
    double first_budgets; /* it may spend so many, until it has samples enough for an interval */

    /* The rest is optional. */
    void (*begin_round)(Trial *trial, const GPtrArray *active);

    /* After a step has failed, and before the next run's. May replace *error with a better one. */
    void (*withdraw)(Trial *trial, Entry *entry, GError **error);
} Runner;

struct Trial {
    const Job *job;
    const Runner *runner;
    Activity *activity;
    Group *group;
    GPtrArray *entries;
    void *state; /* the runner's */
};

/* The group has a result for each of the job's runs. */
Trial trial_new(const Job *job, const Runner *runner, Activity *activity, Group *group,
                void *state);

/* Completes the results of the runs that are still in, and frees the entries. */
void trial_conclude(Trial *trial);

/* Whether the worker can do no more of it. */
static inline bool trial_is_over(const Trial *trial) {
    return *trial->group->lost || trial->group->worn;
}

/* Does one step of a run that is still in, telling the scheduler first. If the step fails, the run
 * is out. Returns whether it is still in. */
bool trial_step(Trial *trial, Entry *entry, const char *name, Step *step);
void trial_step_all(Trial *trial, const char *name, Step *step);

/* Takes a run out, for this reason or, for NULL, to be measured in a later job. Takes the error. */
void trial_withdraw(Trial *trial, Entry *entry, GError *error);
void trial_withdraw_all(Trial *trial, const GError *error);

/* sample.c: takes samples until every run is settled, out of budget, or out. */
void trial_sample(Trial *trial);

/* Sets its time from its samples. */
void entry_estimate(const Trial *trial, Entry *entry);

void entries_shuffle(GPtrArray *entries);

static inline void entry_flag(Entry *entry, const char *word) {
    entry->result->flags = flags_add(entry->result->flags, word);
}

void entry_note(Entry *entry, const char *note);
