/* Results that no worker has given: for runs that cannot be sent to one, and for those whose worker
 * has died. Each of these groups has a result for each pick, of which some may be deferred. */
#pragma once

#include "job/activity.h"
#include "run/recorder.h"

/* NULL where all of the selection can be sent. */
Group *blame_before_sending(const Recorder *recorder, const Task *task, const Selection *selection);

typedef struct {
    Activity activity;
    bool was_used;     /* for earlier jobs */
    ErrorCode code;    /* ERROR_CRASHED or ERROR_TIMEOUT */
    const char *cause; /* where the scheduler has ended it */
    int wait_status;
} Death;

/* NULL where it is not yet known who is to blame, and the selection is to be tried again. */
Group *blame_for_death(Task *task, const Selection *selection, const Death *death);
