/* One case on one device model: which of its runs are still to do, and in which groups. */
#pragma once

#include "journal/journal.h"
#include "plan/shard.h"
#include "run/build.h"

enum { GROUP_RUNS = 16 };

typedef struct {
    const Build *build;
    Digest environment;
    bool pending, ok;
    double time;    /* infinite after a timeout */
    double score;   /* the higher is the better tuning */
    int64_t order;  /* of its measurement among the case's */
    int64_t winner; /* as in a Result */
} Slot;

typedef struct {
    const Case *c;
    const Batch *batch;
    struct Limits *limits; /* of its lane */
    Digest roster;         /* of all its runs as they are now */
    size_t count, pending;
    Slot slots[]; /* by variant */
} Task;

/* A run in a group. */
typedef struct {
    size_t slot;
    bool reference;
    int64_t winner;
} Member;

typedef struct {
    Member members[GROUP_RUNS + 1];
    size_t count;
} Lineup;

/* With what the journal has of it. */
Task *task_new(const Case *c, const json_t *device, Builds *builds, const Journal *journal,
               bool retry);

/* Makes the runs that went well pending again. */
void task_renew(Task *task);

/* What to measure next: the baselines first; then the rest, each group with the fastest baseline;
 * then each tuned kernel's best again, since the least of many noisy times is biased. It is empty
 * once the task is done. */
Lineup task_next(const Task *task);

/* Takes a member's result, with the time of the fastest baseline beside it, or NaN. */
void task_settle(Task *task, const Member *member, bool ok, double time, double baseline_time);
