/* Hands tasks to workers, survives them, and writes the journal. */
#pragma once

#include "journal/writer.h"
#include "run/series.h"

/* Tasks that any of some identical devices may do. */
typedef struct {
    const char *selector; /* the value of the device axis */
    GPtrArray *devices;   /* descriptions */
    GQueue tasks;
    Limits *limits;
} Lane;

typedef struct {
    Journal *journal;
    Writer *writer;
    const char *folder; /* of the results; interned */
    Progress *progress;
    GHashTable *announced; /* failures that the user has been told of */

    size_t done, total; /* runs */
    double estimate_done, estimate_total, started;
} Schedule;

/* Works off the lanes, all of their devices at once. Ends early, with no error, at a stop signal.
 */
bool schedule_run(Schedule *schedule, const GPtrArray *lanes, GError **error);

/* Journals a revision, unless it is the newest already. */
bool schedule_revise(Schedule *schedule, const char *name, const char *digest, const char *stamp,
                     GError **error);

/* The same for a file's content, which is read only if its stamp has changed. */
bool schedule_revise_file(Schedule *schedule, const char *id, const char *path, GError **error);

/* Adds a task's runs to the total that progress is shown against. */
void schedule_count(Schedule *schedule, const Task *task);

/* The part of a task's estimated time that each of its pending runs stands for. */
double schedule_run_estimate(const Task *task);
