/* The state of the one measuring loop, shared by its two halves: measure.c checks, sample.c times.
 */
#pragma once

#include "base/statistics.h"
#include "worker/instance.h"
#include "worker/timer.h"
#include "worker/worker.h"

/* One run. */
typedef struct {
    const json_t *run;
    int index;
    Instance *instance; /* NULL once it is out */
    GError *error;      /* why, unless it was deferred or is finished */
    bool deferred;
    Timer timer;

    int prepares;
    double prepare_s, memory_bytes, fraction, watts;
    char *note;
    const char *flag;

    GArray *samples;
    Estimate time;
    double spent; /* of its budget */
    bool settled, stopped;
} Entry;

/* The runs that are measured together. */
typedef struct {
    Bench *bench;
    Board *board;
    const json_t *measure;
    int threads;
    bool cold, recorded;
    GPtrArray *entries;
    GError *fault; /* the device is lost */
    unsigned disturbances;
} Trial;

typedef bool Step(Trial *trial, Entry *entry, GError **error);

/* Does one step of a kernel that is still in, telling the scheduler first. If the step fails, the
 * kernel is out. Returns whether it is still in. */
bool trial_step(Trial *trial, Entry *entry, const char *name, Step *step);

Step step_prepare, step_release;

static inline bool entry_is(const Entry *entry, const char *role) {
    return json_is_true(json_object_get(entry->run, role));
}

/* Takes samples until every kernel is settled, out of budget, or out. */
void trial_sample(Trial *trial);

/* Measures a job's runs. Adds "runs" and "timing" to the reply, or "fault". Returns the device's
 * disturbances. */
unsigned measure_job(Bench *bench, const json_t *job, int threads, Board *board, json_t *reply);

/* The result of a run that ended with this error. */
json_t *result_of_error(const GError *error);

void result_put_time(json_t *result, Estimate time, const GArray *samples);
