/* Slurm's commands, and the jobs that a result folder has had. */
#pragma once

#include "cluster/script.h"

/* Returns the job's number. Whatever sbatch says reaches the user as it is. `after` is a job that
 * must end first, or NULL. */
char *jobs_submit(const char *script, const char *script_path, const char *after, GError **error);

/* Names each SBATCH_ variable. `by_hand` is for a script that the user will submit. */
void jobs_tell_of_variables(bool by_hand);

/* That one job array may have on this cluster. */
int jobs_most_shards(void);

/* The folder's record: "frozen", "shards", and "jobs", the newest for each shard. NULL
 * where nothing was submitted. */
json_t *jobs_read(const char *folder);

/* Adds the submission's shards to `earlier`, which may be NULL, if that is of the same sweep. */
bool jobs_write(const Submission *submission, const json_t *earlier, const char *job,
                GError **error);
bool jobs_match(const Submission *submission, const json_t *record);

/* The states that Slurm still knows, by shard, such as "RUNNING". `record` may be NULL. */
json_t *jobs_states(const char *folder, const json_t *record, GError **error);
bool jobs_state_is_active(const char *state);

/* For a task that was told of its time limit: puts it back in the queue, or says why not. */
bool jobs_requeue(bool progressed, GError **error);
