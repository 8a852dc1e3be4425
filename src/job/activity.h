/* What a worker is doing, in memory that it shares with the scheduler. That reads there whom to
 * blame for a crash, and when to give up. Writing it costs a timed loop nothing, and wakes nobody.
 */
#pragma once

#include "base/base.h"

/* The descriptors that a worker starts with. */
enum { WORKER_SOCKET = 3, WORKER_ACTIVITY = 4 };

/* Who runs, where it is no kernel. */
enum { ACTOR_HARNESS = -1, ACTOR_WORKLOAD = -2 };

typedef struct {
    volatile int actor;        /* a run's index in the job, or one of the above */
    volatile unsigned steps;   /* counts up, so that a step that lasts too long shows */
    volatile bool ran_kernels; /* in this job, so that any of them may have spoilt the process */
    char step[32];
} Activity;

static inline void activity_begin(Activity *activity, int actor, const char *step) {
    if (step != activity->step)
        g_strlcpy(activity->step, step, sizeof activity->step);
    activity->steps++;
    activity->ran_kernels |= actor >= 0;
    activity->actor = actor;
}
