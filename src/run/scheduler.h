/* Hands tasks to workers, and survives them. */
#pragma once

#include "run/link.h"
#include "run/recorder.h"
#include "run/series.h"

/* Tasks that any of some identical devices may do. */
typedef struct {
    const char *selector; /* the value of the device axis */
    GPtrArray *devices;   /* descriptions */
    GQueue tasks;
    Limits *limits;
    Pace pace;
    GHashTable *winners; /* as in a Task */
} DeviceQueue;

/* A worker that was started before there was work for it. */
typedef struct {
    Link *link; /* or NULL */
    const json_t *device;
    const char *role;
} WorkerAhead;

/* The seconds that the tasks in the queues were last expected to take. */
typedef struct {
    double queued;
    bool is_stale;
    double next_review; /* by seconds_now */
} Outlook;

typedef struct {
    Recorder *recorder;
    Progress *progress;
    Builds *builds;
    const GPtrArray *queues; /* all, also those whose turn is still to come */
    size_t done, total;      /* runs */
    Outlook outlook;
    WorkerAhead ahead;
} Schedule;

/* Works off the queues, all of their devices at once. Ends early, with no error, at a stop signal.
 */
bool schedule_run(Schedule *schedule, const GPtrArray *queues, GError **error);

/* Opening a GPU takes about as long as compiling for it, so one worker does that meanwhile. */
void schedule_open_ahead(Schedule *schedule, const Task *task, const json_t *device);
void schedule_end_ahead(Schedule *schedule);
