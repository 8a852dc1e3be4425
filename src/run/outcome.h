/* The scheduler's two messages about a group of runs: the job to a worker, and the record to the
 * journal. */
#pragma once

#include "run/scheduler.h"

/* Fails, with the reason for all of its runs, where the case's files are not as they must be. */
bool outcome_check_files(const Schedule *schedule, const Case *c, GError **error);

json_t *outcome_job(const Schedule *schedule, const Task *task, const Lineup *lineup,
                    const json_t *device);

/* A reply in which the member `blamed`, or for -1 each member, has this status. */
json_t *outcome_failure(const Lineup *lineup, int blamed, const char *status, const char *reason,
                        const char *log);

/* Journals a reply's results, and settles their runs. `printed` is kept with those that failed. */
bool outcome_record(Schedule *schedule, Task *task, const Lineup *lineup, const json_t *device,
                    json_t *reply, const char *printed, GError **error);
