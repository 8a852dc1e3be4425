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
} DeviceQueue;

/* A worker that was started before there was work for it. */
typedef struct {
    Link *link; /* or NULL */
    const json_t *device;
    const char *role;
} WorkerAhead;

typedef struct {
    Recorder *recorder;
    Progress *progress;
    Builds *builds;
    size_t done, total; /* runs */
    double estimate_done, estimate_total, started;
    WorkerAhead ahead;
} Schedule;

/* Works off the queues, all of their devices at once. Ends early, with no error, at a stop signal.
 */
bool schedule_run(Schedule *schedule, const GPtrArray *queues, GError **error);

/* Adds a task's runs to the total that progress is shown against. */
void schedule_count(Schedule *schedule, const Task *task);

/* Opening a GPU takes about as long as compiling for it, so one worker does that meanwhile. */
void schedule_open_ahead(Schedule *schedule, const Task *task, const json_t *device);
void schedule_end_ahead(Schedule *schedule);
