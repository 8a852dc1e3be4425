/* One case on one device model: which of its runs are still to do, and in which groups. */
#pragma once

#include "journal/journal.h"
#include "plan/shard.h"
#include "run/builds.h"
#include "run/pace.h"

enum { GROUP_RUNS = 16 };

typedef struct {
    const KernelBuild *build;
    Digest fingerprint;
    bool baseline, pending, ok;
    bool recorded;        /* it was timed by a recording */
    double time;          /* infinite after a timeout */
    double baseline_time; /* beside it, or NaN */
    int64_t order;        /* of its measurement among the case's */
    int64_t winner;       /* as in a Result */

    /* For a kernel that is searched. */
    const char *search; /* its identity; otherwise "" */
    int evaluation;     /* 1 for the run that is planned, and so on */
    double search_s;    /* from the search's start to this run's first result; NaN before that */
} RunState;

typedef struct {
    const Case *c;
    const Batch *batch;
    struct Limits *limits; /* of its device model */
    Pace *pace;            /* the same */
    GHashTable *winners;   /* of the searches on that model: for each Kernel, an array of Variant */
    JobKind kind;
    Digest company;       /* of all its runs as they are now */
    bool one_at_a_time;   /* one of its kernels has spoilt a worker, and it is not known which */
    bool by_wall;         /* one cannot be recorded, so none is */
    const json_t *device; /* one of its model */
    size_t count, pending;
    RunState *runs;      /* by variant, and then those that searches have added */
    GPtrArray *searches; /* those that are not over; searching.c has them */
} Task;

/* A run in a group. */
typedef struct {
    size_t run;
    bool reference;
    int64_t winner;
} Pick;

/* The runs that are to be measured together. */
typedef struct {
    Pick picks[GROUP_RUNS + 1];
    size_t count;
} Selection;

/* With all runs pending. */
Task *task_new(const Case *c, const json_t *device, Builds *builds, JobKind kind);
void task_free(Task *task);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Task, task_free)

/* Adds a pending run to the search that began with the run `first`. */
RunState *task_add(Task *task, size_t first, const KernelBuild *build, int evaluation);

/* Whether the kernel's best has been measured again, since its rivals last changed. */
bool task_has_winner(const Task *task, const Kernel *kernel);

/* The least time of a kernel's runs. Infinite where it has none. */
double task_least_time(const Task *task, const Kernel *kernel);

/* Settles those that the journal has. */
void task_resume(Task *task, const Journal *journal, const char *model, bool retry);

/* Makes the runs that went well pending again. */
void task_renew(Task *task);

/* All runs of a case are timed the same way. So once a group has been timed by the host's clock,
 * this makes those that were not pending again, and returns their number. */
size_t task_keep_to_timing(Task *task, const char *timing);

/* What to measure next: the baselines first; then the rest, each group with the fastest baseline;
 * then each tuned kernel's best again, since the least of many noisy times is biased. It is empty
 * once the task is done, or waits for a search. */
Selection task_next(const Task *task);

/* Takes a run's result, with the time of the fastest baseline beside it, or NaN. */
void task_settle(Task *task, const Pick *pick, const Result *result, double baseline_time);
