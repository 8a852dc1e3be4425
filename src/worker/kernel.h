/* A kernel in a trial, and the steps that every stage of the function runner is made of. */
#pragma once

#include "worker/instance.h"
#include "worker/timer.h"
#include "worker/trial.h"

/* A Trial's state. */
typedef struct {
    Bench *bench;
    bool cold, recorded;
    bool has_counted; /* which leaves a GPU's profiler attached, and its launches slower */
    unsigned disturbances;
    double looked; /* when those were last asked for */
} Calling;

/* An Entry's state. */
typedef struct {
    Instance *instance;
    Timer timer;
    int prepares;
    bool is_warm;            /* for one in Python: it has been called */
    const char *timing_note; /* or NULL */
    double prepare_s;
    double error;       /* the largest of its checks, as a fraction of the bound */
    double checking;    /* seconds that have gone into checks which it could have done without */
    double on_new_data; /* seconds of one call */
    double timed_wall, timed_processors; /* seconds of its turns, and of all threads in them */
} LoadedKernel;

static inline Calling *calling_of(const Trial *trial) {
    return trial->state;
}

static inline Bench *bench_of(const Trial *trial) {
    return calling_of(trial)->bench;
}

static inline LoadedKernel *kernel_of(const Entry *entry) {
    return entry->state;
}

static inline bool entry_is_python(const Entry *entry) {
    return object_is_python(entry->run->object);
}

/* Puts the host and the device as a kernel expects them, whatever ran last. */
void trial_settle(const Trial *trial);

/* Writes the inputs. If the workload fails, all runs are out. Returns whether any is still in. */
bool trial_load(Trial *trial, DataSet data);

Step kernel_load, kernel_prepare, kernel_release;
void kernel_withdraw(Trial *trial, Entry *entry, GError **error);

/* Records this many calls, where the trial is timed by recordings. */
bool kernel_record(Entry *entry, int calls, GError **error);

/* For all runs, since one in Python cannot be recorded. */
void trial_time_by_wall(Trial *trial, const Entry *cause, const char *reason);

/* Judges the outputs of its last call. `when` starts the reason. */
bool kernel_judge(Trial *trial, Entry *entry, const char *when, GError **error);

/* The same after one call of many. Outputs that differ from call to call each need a whole check,
 * so those are checked only for a share of the time. */
bool kernel_judge_again(Trial *trial, Entry *entry, const char *when, GError **error);

/* One call on poisoned outputs, and a wait for the device. */
bool kernel_call(Trial *trial, Entry *entry, GError **error);

/* That, with the guards and the outputs checked. */
bool kernel_call_and_judge(Trial *trial, Entry *entry, const char *when, GError **error);

/* Puts what it has said of itself in its result. */
void kernel_describe(Entry *entry);
