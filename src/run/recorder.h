/* Where results go: into the journal or, for `ksweep check`, into a list. */
#pragma once

#include "journal/writer.h"
#include "run/task.h"

/* A run that has been checked. */
typedef struct {
    const Case *c;
    const KernelBuild *build;
    const json_t *device;
    size_t run;    /* among the case's */
    Result result; /* without its samples and metrics */
} Checked;

typedef struct {
    Journal *journal;
    Writer *writer; /* NULL in a check, which has instead: */
    GArray *checked;
    const char *folder;    /* of the results; interned */
    GHashTable *announced; /* failures that the user has been told of */
} Recorder;

/* Journals the revision of a build's sources, unless it is the newest already. */
bool recorder_revise_build(Recorder *recorder, const KernelBuild *build, GError **error);

/* The same for a file's content, which is read only if its stamp has changed. */
bool recorder_revise_file(Recorder *recorder, const char *id, const char *path, GError **error);

/* The same for a user's workload. */
bool recorder_revise_workload(Recorder *recorder, const Workload *workload, GError **error);

/* The same for each of a task's runs that has results, so that those of other fingerprints no
 * longer show, however soon this process ends. */
bool recorder_revise_runs(Recorder *recorder, const Task *task, const char *model, GError **error);

/* Fails, with the reason for all of its runs, where the case's files are not as they must be. */
bool recorder_check_files(const Recorder *recorder, const Case *c, GError **error);

/* What to tell a user whose kernel is wrong by little more than rounding; otherwise NULL. */
char *recorder_advice(const Case *c, const Kernel *kernel, const Result *result);

/* Completes a group that has a result for each pick, settles their runs, and records it. `printed`
 * is kept with those that failed. */
bool recorder_add(Recorder *recorder, Task *task, const Selection *selection, const json_t *device,
                  Group *group, const char *printed, GError **error);
