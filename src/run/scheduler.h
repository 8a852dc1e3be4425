/* Hands tasks to workers, and survives them. */
#pragma once

#include "run/recorder.h"
#include "run/series.h"

/* Tasks that any of some identical devices may do. */
typedef struct {
    const char *selector; /* the value of the device axis */
    GPtrArray *devices;   /* descriptions */
    GQueue tasks;
    Limits *limits;
} DeviceQueue;

typedef struct {
    Recorder *recorder;
    Progress *progress;
    size_t done, total; /* runs */
    double estimate_done, estimate_total, started;
} Schedule;

/* Works off the queues, all of their devices at once. Ends early, with no error, at a stop signal.
 */
bool schedule_run(Schedule *schedule, const GPtrArray *queues, GError **error);

/* Adds a task's runs to the total that progress is shown against. */
void schedule_count(Schedule *schedule, const Task *task);
